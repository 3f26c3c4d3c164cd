"""Units, their folds, and the audit for leaks."""
