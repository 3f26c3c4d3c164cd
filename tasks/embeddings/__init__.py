"""A vector for each row: from a pretrained model, or from the user's files."""
