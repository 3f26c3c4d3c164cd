"""What each table promises, and the guard that holds it to that."""
