"""Charts, text and the page, drawn from stored results alone."""
