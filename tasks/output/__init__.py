"""The output folder: published runs, the latest one, and pruning."""
