"""From settings and files as users write them to typed settings and standard tables."""
