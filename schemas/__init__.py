"""Every type and name that crosses a process boundary. Nothing here does I/O."""
