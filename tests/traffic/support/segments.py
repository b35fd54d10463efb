"""Reads and writes bare TCP segments over IPv4, through a raw socket of a lab host."""

import socket
import struct
from contextlib import suppress
from typing import NamedTuple

RST, ACK = 0x04, 0x10


class Segment(NamedTuple):
    source_port: int
    destination_port: int
    sequence: int
    acknowledged: int
    flags: int


def open_tap(host):
    tap = host.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    tap.setblocking(False)
    return tap


def received(tap):
    segments = []
    with suppress(BlockingIOError):
        while True:
            packet = tap.recv(128)
            segments.append(Segment(*struct.unpack_from("!HHIIxB", packet, (packet[0] & 0xF) * 4)))
    return segments


def send(tap, source, destination, segment):
    header, payload = struct.pack("!HHIIBBH", *segment[:4], 5 << 4, segment.flags, 1024), b"late"
    pseudo_header = socket.inet_aton(source) + socket.inet_aton(destination) + struct.pack("!HH", 6, 20 + len(payload))
    checksum = -int.from_bytes(pseudo_header + header + payload) % 0xFFFF
    tap.sendto(header + struct.pack("!HH", checksum, 0) + payload, (destination, 0))
