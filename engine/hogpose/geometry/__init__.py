"""Rotations, and the square windows through which faces are seen."""
