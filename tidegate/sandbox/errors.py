"""How the sandbox fails."""

from tidegate.errors import TidegateError


class SandboxError(TidegateError):
    """A program is missing, did not start, or died."""


class WaitTimeout(SandboxError):
    """Something that was waited for did not happen."""
