"""The content-keyed store and the published run folders."""
