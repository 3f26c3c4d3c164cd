"""A person's answers: what to ask, reading them, and what they change."""
