"""Measuring models and methods: `evaluate`, `tune` and the thesis's experiments."""
