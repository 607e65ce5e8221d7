"""A whole run: its settings, its folder, its budget and its result."""
