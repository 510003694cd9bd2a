"""The arrays of recorded runs. The plugin's `recording` package has the rest of the format."""
