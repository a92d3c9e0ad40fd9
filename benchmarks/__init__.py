"""Every published figure comes from `python -m benchmarks`."""
