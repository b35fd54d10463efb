"""Metrics and probes of running roles."""

import json
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.objects import config_map, is_accepted, network_gateway, network_rule
from tests.support.scraping import Scrape, fetch
from tests.support.waiting import eventually
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.roles import PIPELINE

AWKWARD = Path(__file__).with_name("awkward.py")
LABELS = {"example.com/awkward": "yes"}


@pytest.fixture
def port(tidegate):
    """Of a process that runs all three roles, once it is ready."""
    port = Port()
    tidegate.start("run", "rules", AWKWARD, "--listen", f"{LOOPBACK}:{port.number}", "--stuck-after=5s")
    eventually(lambda: fetch(port.number, "/readyz")[0] == 200, ignoring=(OSError,))
    yield port.number
    port.release()


def until(port, name, holds, **labels):
    def probe():
        value = Scrape(port).total(f"tidegate_{name}", **labels)
        assert holds(value), f"{name}{labels} is {value}"
        return True

    eventually(probe, interval=0.2)


def test_metrics_follow_what_happens(tidegate, port, api, namespace):
    api.create(network_rule("web", namespace))
    api.create(config_map("failing", namespace, {"fail": ""}, labels=LABELS))
    until(port, "parked_keys", lambda keys: keys == 1, worker="rules", reason="NoGatewayNodes")
    until(port, "failing_keys", lambda keys: keys == 1, worker="awkward")
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: Scrape(port).total("tidegate_worker_pods", worker="rules"), range(20))) == {1}

    api.create(network_gateway("edge", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    until(port, "parked_keys", lambda keys: keys is None, worker="rules", reason="NoGatewayNodes")
    until(port, "backlog_keys", lambda keys: keys == 0, worker="rules")
    for name, labels in [
        ("reconciles_total", {"worker": "awkward", "outcome": "failed"}),
        ("reconcile_seconds_count", {"worker": "rules"}),
        ("events_total", {"kind": "NetworkRule.tidegate.dev"}),
        ("kind_state", {"kind": "NetworkRule.tidegate.dev", "state": "synced"}),
        ("api_requests_total", {"code": "200"}),
        ("lease_acquisitions_total", {"role": "watcher"}),
        *((name, {"role": role}) for name in ("role_active", "log_sequence") for role in PIPELINE),
        *(("stream_bytes", {"stream": f"TIDEGATE_{name}"}) for name in ("EVENTS", "DECISIONS")),
    ]:
        until(port, name, bool, **labels)
    until(port, "log_lag_seconds", lambda lag: lag == 0, role="worker")


def test_a_stuck_loop_fails_liveness_and_an_outage_only_readiness(tidegate, port, nats, api, namespace, tmp_path):
    (tmp_path / "block").touch()
    api.create(config_map("blocking", namespace, {"while": str(tmp_path / "block")}, labels=LABELS))
    eventually(lambda: fetch(port, "/healthz")[0] == 503)
    assert "stuck" in fetch(port, "/readyz")[1]
    assert Scrape(port).total("tidegate_events_total")
    with socket.create_connection((LOOPBACK, port)) as impatient:
        impatient.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        impatient.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    (tmp_path / "block").unlink()
    eventually(lambda: fetch(port, "/readyz")[0] == 200)

    nats.kill()
    eventually(lambda: "NATS" in fetch(port, "/readyz")[1])
    assert fetch(port, "/healthz")[0] == 200
    until(port, "role_trouble", lambda roles: roles == 3)
    nats.start()
    eventually(lambda: fetch(port, "/readyz")[0] == 200)

    tidegate["run"].stop()
    assert tidegate["run"].wait() == 0
    assert [json.loads(line)["event"] for line in tidegate["run"].log().splitlines()][-1] == "stopped"


def test_a_role_listens_only_when_asked_and_names_an_address_that_it_cannot_have(tidegate, nats):
    router = tidegate.start("router")
    router.wait_until_ready(lambda: '"active"' in router.log())
    assert all(each.status != psutil.CONN_LISTEN for each in psutil.Process(router.pid).net_connections())
    for address in (f"{LOOPBACK}:{nats.port}", f"{LOOPBACK}:http"):
        result = tidegate.run("router", "--listen", address)
        assert result.returncode == 2
        assert f"cannot listen on {address}" in result.stderr.splitlines()[-1]
