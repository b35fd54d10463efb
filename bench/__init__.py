"""Benchmarks on the sandbox: `./dev bench [NAME] [--tiny]`.

To add one, write a click command that takes `--tiny`, and list it in `BENCHMARKS` in `__main__.py`. It ends
by passing its `Figure`s to `bench.results.publish`, which prints them and saves them for `./dev bench report`.
"""
