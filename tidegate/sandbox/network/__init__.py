"""A small network of namespaces, for sending real packets through gateway nodes. The host's network is never altered.

`lab.Lab` is the whole. `keeper`, `echo` and `relay` run as programs of their own, on the standard library alone, so
that each starts in milliseconds and takes little memory.
"""
