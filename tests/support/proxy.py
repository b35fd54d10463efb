"""A loopback TCP proxy that can go silent without closing anything, as a broken middlebox does.

link = proxy(cluster.apiserver.port)
kubeconfig = cluster.apiserver.write_kubeconfig(
    tmp_path / "proxied", url=f"https://{link.address}", token=cluster.apiserver.tokens["tidegate"]
)
tidegate.start("watcher", env={"KUBECONFIG": str(kubeconfig)})
link.stall_open_connections()
"""

import asyncio
import threading
from contextlib import suppress

from tidegate.sandbox.ports import LOOPBACK


class Proxy:
    def __init__(self, target_port):
        self._target_port = target_port
        self._gates = {}  # each open connection's task, and the event that lets its bytes pass
        self._stall_new = False
        self.accepted = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._serve, LOOPBACK, 0))
        self.port = self._server.sockets[0].getsockname()[1]
        self.address = f"{LOOPBACK}:{self.port}"

    def stall(self):
        """Pass no bytes, on open connections or new ones, until `resume`."""
        self._run(self._set_gates(stall_open=True, stall_new=True))

    def stall_open_connections(self):
        """Pass no bytes on the connections that are open now, until `resume`. New ones work."""
        self._run(self._set_gates(stall_open=True, stall_new=False))

    def resume(self):
        """Deliver what was held back, and go on."""
        self._run(self._set_gates(stall_open=False, stall_new=False))

    def disconnect(self):
        """Close every open connection, dropping what was held back."""
        self._run(self._disconnect())

    def redirect(self, target_port):
        """Close every open connection, and lead new ones to another loopback port."""
        self._target_port = target_port
        self.disconnect()

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self.disconnect()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _set_gates(self, *, stall_open, stall_new):
        self._stall_new = stall_new
        for gate in self._gates.values():
            if stall_open:
                gate.clear()
            else:
                gate.set()

    async def _disconnect(self):
        tasks = list(self._gates)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, client_reader, client_writer):
        self.accepted += 1
        gate = self._gates[asyncio.current_task()] = asyncio.Event()
        if not self._stall_new:
            gate.set()
        writers = [client_writer]
        try:
            with suppress(OSError, asyncio.CancelledError):
                server_reader, server_writer = await asyncio.open_connection(LOOPBACK, self._target_port)
                writers.append(server_writer)
                await asyncio.gather(
                    _pump(client_reader, server_writer, gate), _pump(server_reader, client_writer, gate)
                )
        finally:
            del self._gates[asyncio.current_task()]
            for writer in writers:
                writer.transport.abort()


async def _pump(reader, writer, gate):
    with suppress(OSError):
        while data := await reader.read(65536):
            await gate.wait()
            writer.write(data)
            await writer.drain()
    await gate.wait()  # a stalled link hides a hang-up too
    writer.close()
