"""Replicas, upgrades, a NATS cluster, and servers that are out of room. The fixtures are the pipeline's."""

from tests.pipeline.conftest import scene as scene
from tests.pipeline.conftest import streams as streams
from tests.pipeline.conftest import tidegate as tidegate
