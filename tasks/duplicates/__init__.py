"""Which rows repeat one another, and which of them stay."""
