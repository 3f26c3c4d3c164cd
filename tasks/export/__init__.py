"""Results in the forms that trainers read."""
