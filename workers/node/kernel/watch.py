"""Learns from the kernel's notifications who has written to our table, so that an untouched one is never read."""

import errno
import socket

from tidegate.workers.node.kernel.netlink import HEADER, LARGEST_DATAGRAM, NETLINK_NETFILTER
from tidegate.workers.node.kernel.readback import OUR_TABLE

_NFTABLES_GROUP = 1 << 6
_SO_RCVBUFFORCE = 33
_BUFFER_BYTES = 16 << 20


class TableWatch:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, NETLINK_NETFILTER)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _BUFFER_BYTES)
        except PermissionError:
            # In a user namespace. A smaller buffer overflows sooner, which only costs a reading of the table.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.bind((0, _NFTABLES_GROUP))

    def others_wrote(self, *, we_wrote: bool = False) -> bool:
        """Whether another program may have changed the table since the last call."""
        writers: set[int] = set()
        overflowed = False
        while True:
            try:
                datagram = self._socket.recv(LARGEST_DATAGRAM)
            except BlockingIOError:
                return overflowed or len(writers) > we_wrote
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                overflowed = True
            else:
                # A datagram holds messages of one transaction, so a search spares us the parsing of other tables'.
                if OUR_TABLE in datagram:
                    writers.add(HEADER.unpack_from(datagram)[-1])

    def close(self) -> None:
        self._socket.close()
