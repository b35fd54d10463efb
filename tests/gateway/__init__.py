"""Gateway API end to end: real servers, each role a process, and real packets."""
