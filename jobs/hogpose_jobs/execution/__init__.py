"""Doing the work: shards, the threads or Dask workers that take them, and their decoders."""
