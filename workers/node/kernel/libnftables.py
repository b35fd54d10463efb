"""libnftables through ctypes: its own Python binding is not on PyPI, and cannot be imported in a virtualenv."""

import ctypes

_SIGNATURES = {
    "nft_ctx_new": (ctypes.c_void_p, [ctypes.c_uint32]),
    "nft_ctx_free": (None, [ctypes.c_void_p]),
    "nft_ctx_buffer_output": (ctypes.c_int, [ctypes.c_void_p]),
    "nft_ctx_buffer_error": (ctypes.c_int, [ctypes.c_void_p]),
    "nft_ctx_get_error_buffer": (ctypes.c_char_p, [ctypes.c_void_p]),
    "nft_run_cmd_from_buffer": (ctypes.c_int, [ctypes.c_void_p, ctypes.c_char_p]),
}
LIBRARY = "libnftables.so.1"
_LARGE_TRANSACTION = 50_000


class Refused(Exception):
    """The transaction changed nothing."""


class Nftables:
    """Acts on the network namespace in which it was made. Raises OSError if the library is missing."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(LIBRARY)
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._context = self._library.nft_ctx_new(0)
        self._library.nft_ctx_buffer_output(self._context)
        self._library.nft_ctx_buffer_error(self._context)

    def run(self, commands: str) -> None:
        """One transaction."""
        if self._context is None:
            raise ValueError("libnftables was used after close()")
        failed = self._library.nft_run_cmd_from_buffer(self._context, commands.encode())
        errors = self._library.nft_ctx_get_error_buffer(self._context)
        # The parser needs 2.5 kB an element, which glibc would keep.
        if len(commands) > _LARGE_TRANSACTION and self._trim:
            self._trim(0)
        if failed:
            first_line = (errors or b"").decode(errors="replace").strip().partition("\n")[0]
            raise Refused(first_line.rpartition("Error: ")[2] or "no reason given")

    def close(self) -> None:
        if self._context is not None:
            self._library.nft_ctx_free(self._context)
            self._context = None
