"""What can be checked of the image, the Compose file and --containers where no Docker engine runs."""

import json
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
import yaml

from charts.generate import CHART
from tests.support.objects import is_parked, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox import programs
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.spawn import isolated_environment

ROOT = CHART.parents[1]


@pytest.fixture
def no_engine(tmp_path):
    return isolated_environment() | {"DOCKER_HOST": f"unix://{tmp_path}/absent", "DOCKER_CONFIG": str(tmp_path)}


@pytest.fixture
def services(no_engine):
    command = [programs.docker_compose(), "--file", ROOT / "docker-compose.yml", "config", "--format=json"]
    result = subprocess.run(command, env=no_engine, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def test_compose_binds_only_loopback_and_its_roles_can_be_scaled(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {LOOPBACK}
    assert not any(service.get("privileged") or service.get("network_mode") for service in services.values())
    for role in ("watcher", "router", "worker"):
        assert not services[role].keys() & {"ports", "container_name"}
    assert services["nats"]["image"] == yaml.safe_load((CHART / "values.yaml").read_text())["nats"]["image"]


def test_what_the_dockerfile_copies_is_let_in_and_builds_the_whole_package(tmp_path):
    lines = map(str.split, (ROOT / "Dockerfile").read_text().splitlines())
    copied = {name for words in lines if words[:1] == ["COPY"] and "--from" not in words[1] for name in words[1:-1]}
    assert copied == {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    for name in copied:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True)
    linked = {f"tidegate/{name}/__init__.py" for name in ("schemas", "watcher", "router", "workers")}
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert linked <= set(wheel.namelist())


def test_containers_without_an_engine_is_one_line(no_engine):
    command = [sys.executable, "-m", "pytest", "--containers", "--collect-only", __file__]
    result = subprocess.run(command, cwd=ROOT, env=no_engine, capture_output=True, text=True)
    assert result.returncode != 0
    assert result.stderr.strip() == "ERROR: --containers needs a Docker engine; start one, or set DOCKER_HOST"


@pytest.mark.private_cluster(crds=[])
def test_composes_commands_work_on_local_servers_behind_the_containers_adapters(services, cluster, nats, tmp_path):
    from tests.containers.servers import RemoteCluster, RemoteNats

    def admin(*arguments):
        result = cluster.kubectl(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    if isinstance(cluster, RemoteCluster):
        pytest.skip("the adapters are in use already")
    remote = RemoteCluster(tmp_path, cluster.apiserver.port, cluster.apiserver.certificate.read_text(), admin)
    broker = RemoteNats(nats.port, nats.log)
    for server in (remote.apiserver, broker):
        with pytest.raises(pytest.skip.Exception, match="`restart`"):
            server.restart()

    [script] = services["setup"]["command"]
    shutil.copy(remote.kubeconfig, tmp_path / "k3s.yaml")
    local = {"/k3s/": f"{tmp_path}/", "/access/kubeconfig": f"{tmp_path}/roles", "//k3s:": f"//{LOOPBACK}:"}
    for inside, outside in (local | {" /crds": f" {CHART}/crds"}).items():
        script = script.replace(inside, outside)
    environment = {"PATH": f"{remote.kubectl_path.parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
    subprocess.run([*services["setup"]["entrypoint"], script], env=environment, check=True)

    with closing(remote.api) as api, Roles(tmp_path / "logs", tmp_path / "roles", broker.url) as roles:
        port = Port()
        for role in ("watcher", "router", "worker"):
            listen = {"TIDEGATE_LISTEN": f"{LOOPBACK}:{port.number}"} if role == "worker" else {}
            roles.start(*services[role]["command"], env=listen)
        check = [sys.executable, "-c", services["worker"]["healthcheck"]["test"][-1].replace("8080", str(port.number))]
        eventually(lambda: subprocess.run(check, env=environment, capture_output=True).returncode == 0, interval=0.5)
        api.create(network_rule("web", "default"))
        api.wait_for("NetworkRule", "web", "default", is_parked)
        port.release()
