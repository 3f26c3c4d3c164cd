"""`init`: guess the settings from the files in a folder."""
