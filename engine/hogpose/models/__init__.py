"""Models: the stages put together, their files, and the ones that ship."""
