"""Copies among texts, and linear models of their words and characters."""
