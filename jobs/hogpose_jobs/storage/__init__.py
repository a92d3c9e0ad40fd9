"""Local files and fsspec URLs, behind one set of functions."""
