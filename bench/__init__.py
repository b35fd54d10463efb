"""Benchmarks on the sandbox: `./dev bench [NAME] [--tiny]`.

To add one, write a click command that takes `--tiny`, and list it in `BENCHMARKS` in `__main__.py`.
"""
