"""Errors whose message is meant for a person."""


class TidegateError(Exception):
    """A failure that one line explains: the cause and, where there is one, the remedy."""


class ConfigurationError(TidegateError):
    """A setting, file or declaration that no retry will mend."""


class RequestError(TidegateError):
    """The API server refused a follower's request, or could not be reached."""

    def __init__(self, message: str, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
