"""An API server that answers 429."""

import json
import ssl
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.pipeline.support.accounts import environment_of
from tests.pipeline.support.reports import stuck, wait_for_problem
from tests.support.objects import is_parked, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.ports import LOOPBACK


class Refusal(BaseHTTPRequestHandler):
    def refuse(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests[self.path.partition("?")[0]].append(time.monotonic())
        self.send_response(429)
        self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps({"message": "Too many requests, please try again later."}).encode())

    do_GET = do_PATCH = do_POST = refuse

    def log_message(self, *arguments):
        """The requests are counted instead."""


@pytest.fixture
def throttler(cluster):
    """Has the API server's certificate, and keeps the times of the requests for each path."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.apiserver.certificate, cluster.apiserver.certificate.with_suffix(".key"))
    with ThreadingHTTPServer((LOOPBACK, 0), Refusal) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests = defaultdict(list)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("throttled", ["watcher", "worker"])
def test_it_is_named_and_waited_out(tidegate, cluster, api, namespace, proxy, throttler, throttled):
    link = proxy(cluster.apiserver.port)
    environment = environment_of(cluster, "throttled", url=f"https://{link.address}")
    for role, *arguments in (["watcher"], ["router"], ["worker", "rules"]):
        tidegate.start(role, *arguments, env=environment if role == throttled else None)
    tidegate.wait_until_healthy()

    link.redirect(throttler.server_port)
    api.create(network_rule("web", namespace))
    if throttled == "watcher":
        assert "HTTP 429" in wait_for_problem(tidegate, "Too many requests")
    else:
        assert "429" in eventually(lambda: stuck(tidegate, "rules", "failing").get(f"{namespace}/web"))["message"]
    # A slow machine only makes for fewer.
    for path, times in list(throttler.requests.items()):
        assert len(times) <= 3 + 2 * (times[-1] - times[0]), path

    link.redirect(cluster.apiserver.port)
    api.wait_for("NetworkRule", "web", namespace, is_parked)
    tidegate.wait_until_healthy()
