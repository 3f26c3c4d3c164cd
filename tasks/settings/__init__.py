"""The settings, typed, and their file."""
