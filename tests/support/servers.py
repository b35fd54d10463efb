"""The servers behind the fixtures: local processes, or containers if the tests run with --containers."""

from contextlib import closing, contextmanager

import pytest

from tests.support.audit import audit_flags
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.scratch import scratch_directory


def require_docker():
    import docker

    try:
        with closing(docker.from_env()) as engine:
            engine.ping()
    except (docker.errors.DockerException, OSError):
        raise pytest.UsageError("--containers needs a Docker engine; start one, or set DOCKER_HOST") from None


@contextmanager
def open_nats(config):
    if config.getoption("--containers"):
        from tests.containers.servers import nats_in_docker

        with nats_in_docker() as server:
            yield server
    else:
        with scratch_directory() as directory, closing(NatsServer(directory)) as server:
            server.start()
            yield server


@contextmanager
def open_cluster(config, crds, controller_manager=True, apiserver_flags=()):
    with scratch_directory() as directory:
        if config.getoption("--containers"):
            from tests.containers.servers import k3s_in_docker

            if apiserver_flags:
                pytest.skip("it needs API server flags of its own, which k3s in a container is not given")
            opening = k3s_in_docker(directory, crds)
        else:
            flags = [*audit_flags(directory), *apiserver_flags]
            opening = Cluster(directory, crds=crds, controller_manager=controller_manager, apiserver_flags=flags)
        with opening as cluster:
            yield cluster
