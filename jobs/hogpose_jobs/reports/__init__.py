"""A page through which a person can judge a table of faces."""
