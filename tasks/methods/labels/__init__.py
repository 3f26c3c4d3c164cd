"""From scores to pseudo-labels with a measured error."""
