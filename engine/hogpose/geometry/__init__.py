"""Rotations, cameras, the square windows through which faces are seen, and token images."""
