"""`relay.py FD...` passes what reaches each listening socket on to the same address in its own network namespace.

It ends when its standard input closes.
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def join(inner: socket.socket) -> None:
    with inner, suppress(OSError), socket.create_connection(inner.getsockname()) as outer:
        back = threading.Thread(target=copy, args=(outer, inner))
        back.start()
        copy(inner, outer)
        back.join()


def serve(listener: socket.socket) -> None:
    while True:
        with suppress(ConnectionError):
            threading.Thread(target=join, args=(listener.accept()[0],)).start()


def main(*descriptors: str) -> None:
    for descriptor in descriptors:
        threading.Thread(target=serve, args=(socket.socket(fileno=int(descriptor)),)).start()
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
