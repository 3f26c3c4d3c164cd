"""Run all with `python -m benchmarks`, or some by name: `python -m benchmarks folds labels`."""
