"""Errors whose message is meant for a person."""


class TidegateError(Exception):
    """A failure that one line explains: the cause and, where there is one, the remedy."""


class ConfigurationError(TidegateError):
    """A setting, file or declaration that no retry will mend."""
