"""The ways in which BIRD can be out of reach. Each message is one line: the cause, then the remedy."""


class BirdUnavailable(Exception):
    """BIRD cannot be started, reached or configured."""


class BirdNotRunning(BirdUnavailable):
    """Nothing listens on the control socket, or what listened there went away before it had answered."""
