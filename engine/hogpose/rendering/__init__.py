"""Labelled training scenes, from a morphable head and photos of faces."""
