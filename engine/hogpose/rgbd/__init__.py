"""Faces in frames of colour and depth, after Saeed, Al-Hamadi and Handrich."""
