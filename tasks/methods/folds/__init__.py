"""Units, and their allocation to folds."""
