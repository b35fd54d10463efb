"""The cluster as the log tells it. Nothing here does I/O."""
