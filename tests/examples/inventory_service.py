"""The HTTP service that `examples/inventory.py` talks to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        entry = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self._is_available():
            self.server.entries[self.path] = entry
            self._answer(200, f"id-{self.path.rpartition('/')[2]}")

    def do_DELETE(self):
        if self._is_available():
            self._answer(200 if self.server.entries.pop(self.path, None) else 404)

    def _is_available(self):
        self.server.requests += 1
        if not self.server.refusals:
            return True
        self.server.refusals -= 1
        self._answer(503)
        return False

    def _answer(self, status, text=""):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


@contextmanager
def inventory_service():
    """It answers the next `refusals` requests with 503."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.entries, server.refusals, server.requests = {}, 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()
