"""A Speaker in a process of its own, so that it can run inside a node of the lab. Calls travel as pickles."""

import asyncio
import pickle
import subprocess
import sys
from pathlib import Path

from tidegate.workers.node.bgp.speaker import BirdUnavailable, Speaker

ONLY_NET_ADMIN = ("setpriv", "--bounding-set=-all,+net_admin", "--inh-caps=-all", "--")


class SpeakerProcess:
    def __init__(self, node, external=False):
        self.directory = node.directory / "bgp"
        self._process = subprocess.Popen(
            [*node.entering, *ONLY_NET_ADMIN, sys.executable, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._send((self.directory, node.name, external))

    def update(self, peers, routes):
        return self._call("update", peers, routes)

    def sessions(self):
        return self._call("sessions")

    def established(self):
        return {name for name, session in self.sessions().items() if session.state == "Established"}

    def bird_pid(self):
        return int((self.directory / "bird.pid").read_text())

    def kill(self):
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def _send(self, message):
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()

    def _call(self, method, *arguments):
        self._send((method, arguments))
        result = pickle.load(self._process.stdout)
        if isinstance(result, BirdUnavailable):
            raise result
        return result


def serve(requests, replies):
    directory, node, external = pickle.load(requests)
    speaker = Speaker(Path(directory), node, external)
    with asyncio.Runner() as runner:
        while requests.peek(1):
            method, arguments = pickle.load(requests)
            try:
                result = runner.run(getattr(speaker, method)(*arguments))
            except BirdUnavailable as error:
                result = error
            pickle.dump(result, replies)
            replies.flush()


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer)
