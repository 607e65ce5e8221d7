"""The networks whose convolutions are searched."""
