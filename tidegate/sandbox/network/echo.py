"""A backend: `echo.py NAME PORT...` serves TCP and UDP on each port, at every address of both families.

It answers each new connection and each datagram with one line: its name, the client's address, and the address and
port that were reached. A connection then gets back whatever it sends.
"""

import socket
import sys
import threading
from contextlib import suppress

_IP_PKTINFO = 8


def converse(connection: socket.socket, name: str, client: str) -> None:
    with connection, suppress(OSError):
        address, port = connection.getsockname()[:2]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(f"{name} {client} {address} {port}\n".encode())
        while data := connection.recv(1 << 16):
            connection.sendall(data)


def serve_connections(listener: socket.socket, name: str) -> None:
    while True:
        with suppress(OSError):
            connection, client = listener.accept()
            threading.Thread(target=converse, args=(connection, name, client[0])).start()


def serve_datagrams(server: socket.socket, name: str) -> None:
    port = server.getsockname()[1]
    while True:
        with suppress(OSError):
            _, [(level, kind, info)], _, client = server.recvmsg(1 << 16, 64)
            address = socket.inet_ntop(server.family, info[8:12] if server.family == socket.AF_INET else info[:16])
            # Handing `info` back makes the answer come from the address that was asked, where there are several.
            server.sendmsg([f"{name} {client[0]} {address} {port}\n".encode()], [(level, kind, info)], 0, client)


def main(name: str, *ports: str) -> None:
    for port in map(int, ports):
        for family in (socket.AF_INET, socket.AF_INET6):
            listener = socket.create_server(("", port), family=family, backlog=1024)
            server = socket.socket(family, socket.SOCK_DGRAM)
            if family == socket.AF_INET:
                server.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
            else:
                server.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
                server.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            server.bind(("", port))
            threading.Thread(target=serve_connections, args=(listener, name)).start()
            threading.Thread(target=serve_datagrams, args=(server, name)).start()
    print("serving", flush=True)
    threading.Event().wait()  # no thread can be started once the main one has ended


if __name__ == "__main__":
    main(*sys.argv[1:])
