"""Users' files, as they really write them, to sheets of cells."""
