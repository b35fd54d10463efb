"""The examples join one running installation, one after another."""

from tests.extending.installation import installation, join, nats, tidegate

__all__ = ["installation", "join", "nats", "tidegate"]
