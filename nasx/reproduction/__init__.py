"""Running the thesis's tables, and writing them beside the published figures."""
