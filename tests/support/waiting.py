"""Waiting for a condition. For one on Kubernetes objects prefer `api.wait_for`, which watches."""

import time


def eventually(probe, *, timeout=60, interval=0.05, ignoring=()):
    """Call `probe` until it returns something true, and return that.

    A failed `assert` in it, or an exception listed in `ignoring`, means "not yet"; the last one is shown on timeout.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        result = cause = None
        try:
            if result := probe():
                return result
        except (AssertionError, *ignoring) as error:
            cause = error
        if time.monotonic() > deadline:
            raise AssertionError(f"still not true after {timeout} s; last result: {cause or result!r}") from cause
        time.sleep(interval)
