"""Three NATS servers as one JetStream cluster. Roles need `configure(replicas=3)` to replicate their streams."""

import asyncio
import json
import shutil

import nats
import nats.errors

from tests.support.waiting import eventually
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.programs import recent_nats_server

NOT_YET = (OSError, KeyError, nats.errors.Error)


class NatsCluster:
    """It can stand in for a `NatsServer` that is started, restarted and closed as a whole."""

    name = "the NATS cluster"

    def __init__(self, directory):
        self._route_ports = [Port() for _ in range(3)]
        routes = json.dumps([f"nats://{LOOPBACK}:{port.number}" for port in self._route_ports])
        self.servers = {}
        for number, port in enumerate(self._route_ports, 1):
            name = f"nats-{number}"
            server = self.servers[name] = NatsServer(directory / name, program=recent_nats_server())
            # Were the servers advertised, a client could find its way around a proxy.
            server.extra_config = (
                f"server_name: {name}\n"
                f'cluster {{ name: test, listen: "{LOOPBACK}:{port.number}", routes: {routes}, no_advertise: true }}'
            )
        self.url = ",".join(server.url for server in self.servers.values())

    def start(self):
        for server in self.servers.values():
            server.start()

    def kill(self):
        for server in self.servers.values():
            server.kill()

    def restart(self, *, empty_disk=False):
        self.kill()
        for server in self.servers.values() if empty_disk else ():
            shutil.rmtree(server.store, ignore_errors=True)
        self.start()

    def close(self):
        for server in self.servers.values():
            server.close()
        for port in self._route_ports:
            port.release()

    def log(self):
        lines = (f"{line} ({name})" for name, server in self.servers.items() for line in server.log().splitlines())
        return "\n".join(sorted(lines, key=lambda line: line.partition(" ")[2]))

    def stream_info(self, stream):
        async def ask():
            options = {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0}
            async with await nats.connect(self.url.split(","), error_cb=_ignore, **options) as connection:
                return json.loads((await connection.request(f"$JS.API.STREAM.INFO.{stream}", timeout=2)).data)

        return asyncio.run(ask())

    def leader(self, stream, timeout=60):
        """Waits until the stream has one."""
        return eventually(
            lambda: self.servers[self.stream_info(stream)["cluster"]["leader"]], timeout=timeout, ignoring=NOT_YET
        )


async def _ignore(error):
    """A server that is down is expected, and the client would print a traceback for it."""
