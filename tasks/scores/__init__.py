"""The models' scores, joined to the rows."""
