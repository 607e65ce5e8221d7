"""The built-in tasks: their published files, splits and preprocessing."""
