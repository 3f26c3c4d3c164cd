"""Guess the settings from a folder's files."""
