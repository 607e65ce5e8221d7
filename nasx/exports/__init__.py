"""Files that run without nasx."""
