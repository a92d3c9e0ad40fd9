"""Finding faces: linear filters propose windows, and networks verify and align them."""
