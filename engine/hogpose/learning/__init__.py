"""Fitting a model's stages. Libraries do the fitting; what is kept is plain arrays."""
