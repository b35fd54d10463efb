"""Synchronous HTTPS to an API server, over one kept connection for each thread."""

import http.client
import select
import ssl
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from tidegate.sandbox.errors import SandboxError


class ApiError(SandboxError):
    """The API server refused a request."""

    def __init__(self, status: int, request: str, body: bytes) -> None:
        try:
            self.message = str(msgspec.json.decode(body)["message"])
        except (msgspec.DecodeError, KeyError, TypeError):
            self.message = body.decode(errors="replace").strip()
        self.status = status
        super().__init__(f"{request}: {status} {self.message}")


class Connection:
    def __init__(self, host: str, port: int, certificate: Path, token: str) -> None:
        self._host, self._port, self._certificate = host, port, certificate
        self._authorization = {"Authorization": f"Bearer {token}"}
        self._kept: dict[int, http.client.HTTPSConnection] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()

    def request(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Any:
        """The decoded answer. Raises `ApiError` for a refusal, and `OSError` when the server is away."""
        payload = None if body is None else msgspec.json.encode(body)
        for _ in range(100):
            response, answer = self._exchange(method, path, payload, content_type)
            if response.status != 429:  # the answer for a new CRD, until its storage is ready
                break
            time.sleep(0.1)
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}", answer)
        is_json = response.getheader("Content-Type", "").startswith("application/json")
        return msgspec.json.decode(answer) if is_json else answer.decode()

    @contextmanager
    def open_stream(self, path: str, timeout: float) -> Iterator[Iterator[Any]]:
        """Open a long answer on a connection of its own, and give its lines, decoded."""
        with closing(self._connect(timeout)) as connection:
            try:
                connection.request("GET", path, headers=self._authorization)
                response = connection.getresponse()
                if response.status >= 400:
                    raise ApiError(response.status, f"GET {path}", response.read())
                # The last line may have been cut short.
                yield (msgspec.json.decode(line) for line in response if line.endswith(b"\n"))
            except http.client.HTTPException as error:
                raise ConnectionError(f"GET {path}: {error!r}") from error

    def stream(self, path: str, timeout: float) -> Generator[Any, None, None]:
        """Like `open_stream`, but connects when the first line is asked for."""
        with self.open_stream(path, timeout) as lines:
            yield from lines

    def _exchange(
        self, method: str, path: str, payload: bytes | None, content_type: str
    ) -> tuple[http.client.HTTPResponse, bytes]:
        thread = threading.get_ident()
        connection = self._kept.pop(thread, None) or self._connect(60)
        if connection.sock is not None and _has_input(connection.sock.fileno()):
            connection.close()  # the server hung up while it was idle; the next request reopens it
        try:
            connection.request(method, path, payload, {**self._authorization, "Content-Type": content_type})
            response = connection.getresponse()
            answer = response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, http.client.HTTPException):
                raise ConnectionError(f"{method} {path}: {error!r}") from error
            raise
        self._kept[thread] = connection
        return response, answer

    def _connect(self, timeout: float) -> http.client.HTTPSConnection:
        context = ssl.create_default_context(cafile=self._certificate)
        return http.client.HTTPSConnection(self._host, self._port, timeout=timeout, context=context)


def _has_input(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
