"""Steps, their store and their guards. It knows nothing of rows, folds or labels."""
