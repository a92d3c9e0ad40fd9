"""Making training sets, and models from them."""
