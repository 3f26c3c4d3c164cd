"""From scores to pseudo-labels: drift, cutoffs, their regression, and the labels."""
