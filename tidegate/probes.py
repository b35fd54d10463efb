"""Serves /metrics, /healthz and /readyz from a thread, so that it can still tell when the event loop is stuck."""

import asyncio
import socket
import sys
import threading
import time
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import generate_latest

from tidegate.broker.role import Service
from tidegate.errors import ConfigurationError
from tidegate.logs import log

_TICK_SECONDS = 0.5
_UNREADY_SECONDS = 3
_PATIENCE_SECONDS = 2
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Probes:
    def __init__(self, address: str, stuck_after: float, services: Sequence[Service]) -> None:
        self._address = address
        self._stuck_after = stuck_after
        self._services = services
        self._ticked = time.monotonic()
        self._loop = asyncio.get_running_loop()
        # Measuring clears gauges, which another scrape must not see.
        self._scraping = threading.Lock()

    async def run(self) -> None:
        with self._server() as server:
            threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
            while True:
                self._ticked = time.monotonic()
                await asyncio.sleep(_TICK_SECONDS)

    def answer(self, path: str) -> tuple[int, str]:
        stalled = time.monotonic() - self._ticked
        if path == "/metrics":
            with self._scraping:
                return 200, self._metrics()
        if path not in ("/healthz", "/readyz"):
            return 404, "try /metrics, /healthz or /readyz\n"
        if stalled > (self._stuck_after if path == "/healthz" else min(self._stuck_after, _UNREADY_SECONDS)):
            return 503, f"the event loop has been stuck for {stalled:.0f} s\n"
        # An outage of NATS must not get pods restarted, so only readiness depends on it.
        for service in self._services if path == "/readyz" else ():
            if not service.ready:
                return 503, f"{service.role}: {service.problem or 'catching up'}\n"
        return 200, "ok\n"

    def _metrics(self) -> str:
        async def measure() -> None:
            for service in self._services:
                service.measure()

        measuring = asyncio.run_coroutine_threadsafe(measure(), self._loop)
        try:
            measuring.result(_PATIENCE_SECONDS)
        except TimeoutError:
            measuring.cancel()
        return generate_latest().decode()

    def _server(self) -> ThreadingHTTPServer:
        probes = self
        host, _, port = self._address.rpartition(":")
        everywhere = not host and socket.has_dualstack_ipv6()

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                status, text = probes.answer(self.path.partition("?")[0])
                self.send_response(status)
                self.send_header("Content-Type", _CONTENT_TYPE)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if everywhere or ":" in host else socket.AF_INET

            def handle_error(self, request: Any, client_address: Any) -> None:
                if not isinstance(sys.exception(), OSError):
                    log.exception("could not answer a probe or a scrape")

            def server_bind(self) -> None:
                """Without the base class's reverse look-up, which can hang."""
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                if everywhere:
                    self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                self.socket.bind(self.server_address)

        try:
            return Server((host.strip("[]"), int(port)), Handler)
        except (OSError, ValueError, OverflowError) as error:
            raise ConfigurationError(
                f"cannot listen on {self._address} ({error}); give --listen a free [HOST]:PORT"
            ) from None
