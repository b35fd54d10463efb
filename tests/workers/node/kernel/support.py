import pickle
import subprocess
import sys
from pathlib import Path

from tidegate.workers.node.model import Service, Target

VIP_RANGES = ("198.18.0.0/15", "2001:db8::/32")
VIPS = ("198.18.0.1", "2001:db8::1")


class RemoteForwarder:
    """Has the methods of `driver.Driver`, which it runs in a host of the lab."""

    def __init__(self, host, *prefix):
        command = [*host.entering, *prefix, sys.executable, str(Path(__file__).with_name("driver.py"))]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __getattr__(self, method):
        def call(*arguments):
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
            if isinstance(result, Exception):
                raise result
            return result

        return call

    def serve(self, *services, rule="web"):
        assert self.update({rule: services}) == {}

    def close(self):
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()


def service(lab, vip, protocol="tcp", weights=(1,), port=80, **options):
    """The n-th weight is that of the lab's n-th backend; None leaves it out."""
    targets = tuple(
        Target(backend.address(vip), 8080, weight)
        for backend, weight in zip(lab.backends, weights, strict=False)
        if weight is not None
    )
    return Service(vip, protocol, port, targets, **options)
