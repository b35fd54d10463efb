"""Forwarding in the kernel. `forwarder` is the entry; docs/forwarding.md gives the design."""
