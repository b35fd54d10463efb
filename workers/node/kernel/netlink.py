"""Requests to netfilter over netlink, with attributes as plain bytes."""

import os
import socket
import struct
from collections.abc import Iterator

NETLINK_NETFILTER = 12
HEADER = struct.Struct("=IHHII")
LARGEST_DATAGRAM = 1 << 16

_ATTRIBUTE = struct.Struct("=HH")
_REQUEST, _ACKNOWLEDGE, _INTERRUPTED, _DUMP = 0x1, 0x4, 0x10, 0x300
_ERROR, _DONE = 2, 3
_NESTED, _TYPE_MASK = 0x8000, 0x3FFF
_FAMILY_HEADER = 4
_PATIENCE_SECONDS = 10


def attribute(kind: int, payload: bytes) -> bytes:
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(payload), kind) + payload + bytes(-len(payload) % 4)


def nested(kind: int, *members: bytes) -> bytes:
    return attribute(kind | _NESTED, b"".join(members))


def each_attribute(data: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(data):
        length, kind = _ATTRIBUTE.unpack_from(data, offset)
        yield kind & _TYPE_MASK, data[offset + _ATTRIBUTE.size : offset + length]
        offset += (length + 3) & ~3


def attributes(data: bytes) -> dict[int, bytes]:
    return dict(each_attribute(data))


class Netlink:
    """Acts on the network namespace in which it was made. The kernel's errors are raised as OSError."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
        self._socket.settimeout(_PATIENCE_SECONDS)
        self._sequence = 0
        # Whether the last dump may have gaps, because something changed during it.
        self.interrupted = False

    def request(self, message: int, family: int, body: bytes = b"") -> list[dict[int, bytes]]:
        return list(self._exchange(message, _ACKNOWLEDGE, family, body))

    def dump(self, message: int, family: int, body: bytes = b"") -> Iterator[dict[int, bytes]]:
        """Read it to the end before the next request."""
        return self._exchange(message, _DUMP, family, body)

    def close(self) -> None:
        self._socket.close()

    def _exchange(self, message: int, flags: int, family: int, body: bytes) -> Iterator[dict[int, bytes]]:
        self._sequence = self._sequence % 0xFFFF_FFFF + 1
        self.interrupted = False
        payload = bytes([family, 0, 0, 0]) + body
        self._socket.send(
            HEADER.pack(HEADER.size + len(payload), message, _REQUEST | flags, self._sequence, 0) + payload
        )
        while True:
            data, offset = self._socket.recv(LARGEST_DATAGRAM), 0
            while offset < len(data):
                length, kind, reply_flags, sequence, _ = HEADER.unpack_from(data, offset)
                reply = data[offset + HEADER.size : offset + length]
                offset += (length + 3) & ~3
                if sequence != self._sequence:
                    continue
                self.interrupted |= bool(reply_flags & _INTERRUPTED)
                if kind in (_ERROR, _DONE):
                    if code := -struct.unpack_from("=i", reply)[0]:
                        raise OSError(code, os.strerror(code))
                    return
                yield attributes(reply[_FAMILY_HEADER:])
