"""Real servers on loopback, for `tidegate dev`, `tidegate demo`, the tests and the benchmarks.

`stack.Sandbox` is the whole: a `cluster.Cluster`, a `broker.NatsServer` and `roles.Roles`. Each part also works alone.
Everything is synchronous, ignores the user's own cluster, and dies with the process that started it.
"""
