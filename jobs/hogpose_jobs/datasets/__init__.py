"""Labelled data: reading it from any layout, and passing it through a model on the runner."""
