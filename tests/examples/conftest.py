"""The examples join one running installation, one after another."""

from tests.extending.installation import join
from tests.support.installation import installation, nats, tidegate

__all__ = ["installation", "join", "nats", "tidegate"]
