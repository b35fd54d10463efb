import asyncio
import socket
import sys
import threading

import nats as nats_client
import pytest

from tests.support.objects import config_map, network_gateway
from tests.support.waiting import eventually
from tidegate.sandbox.connection import ApiError
from tidegate.sandbox.errors import SandboxError, WaitTimeout
from tidegate.sandbox.ports import Port
from tidegate.sandbox.process import Process
from tidegate.sandbox.scratch import scratch_directory


def test_objects_survive_killing_etcd_and_the_api_server(private_cluster, api, namespace):
    api.create(config_map("kept", namespace, {"a": "1"}))
    private_cluster.apiserver.kill()
    private_cluster.etcd.restart()
    private_cluster.apiserver.start()
    assert api.get("ConfigMap", "kept", namespace)["data"] == {"a": "1"}


def test_the_garbage_collector_follows_custom_owners(api, namespace):
    owner = api.create(network_gateway("owner", namespace))
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": "owner"}
    api.create(config_map("child", namespace, ownerReferences=[{**reference, "uid": owner["metadata"]["uid"]}]))
    api.delete("NetworkGateway", "owner", namespace)
    api.wait_until_gone("ConfigMap", "child", namespace)
    assert api.list("ConfigMap", namespace) == []


def test_a_service_account_is_known_but_has_no_rights(cluster, api, namespace):
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody", "namespace": namespace}})
    token = api.service_account_token("nobody", namespace)
    with cluster.apiserver.client(token) as nobody, pytest.raises(ApiError, match=f"403.*{namespace}:nobody"):
        nobody.list("ConfigMap", namespace)


def test_kubectl_reaches_the_cluster(cluster, namespace):
    assert cluster.kubectl("get", "namespace", namespace, "-o", "name").stdout == f"namespace/{namespace}\n"


def test_a_wait_sees_a_change_made_after_it_began(api, namespace):
    api.create(config_map("watched", namespace, {"state": "old"}))

    def is_new(current):
        if current["data"]["state"] == "old":
            api.patch("ConfigMap", "watched", namespace, {"data": {"state": "new"}})
        return current["data"]["state"] == "new"

    assert api.wait_for("ConfigMap", "watched", namespace, is_new)["data"] == {"state": "new"}


def test_a_wait_that_times_out_names_its_object(api, namespace):
    with pytest.raises(WaitTimeout, match="ConfigMap absent"):
        api.wait_for("ConfigMap", "absent", namespace, bool, timeout=0.1)


def test_the_write_log_holds_each_of_tidegates_requests_and_no_others(cluster, api, namespace, writes):
    api.create(config_map("target", namespace))
    with cluster.apiserver.client(cluster.apiserver.tokens["tidegate"]) as as_tidegate:
        as_tidegate.get("ConfigMap", "target", namespace)
        as_tidegate.patch("ConfigMap", "target", namespace, {})
        as_tidegate.delete("ConfigMap", "target", namespace)
    assert [(write.verb, write.name) for write in writes.since_reset()] == [("patch", "target"), ("delete", "target")]
    writes.reset()
    assert writes.since_reset() == []


def test_nats_restarts_with_its_disk_or_without(nats):
    async def inspect(add=None):
        connection = await nats_client.connect(nats.url)
        if add:
            await connection.jetstream().add_stream(name=add)
        streams = [stream.config.name for stream in await connection.jetstream().streams_info()]
        await connection.close()
        return streams, connection.max_payload

    asyncio.run(inspect(add="KEPT"))
    nats.restart(max_payload=4096)
    assert asyncio.run(inspect()) == (["KEPT"], 4096)
    nats.restart(empty_disk=True)
    assert asyncio.run(inspect()) == ([], 4096)


def test_a_server_that_cannot_start_says_why(nats):
    nats.kill()
    with socket.create_server((nats.address, nats.port)), pytest.raises(SandboxError, match="already in use"):
        nats.start()


def test_a_stalled_proxy_holds_bytes_back_until_it_resumes(nats, proxy):
    link = proxy(nats.port)
    with socket.create_connection(("127.0.0.1", link.port), timeout=30) as old, old.makefile("rb") as lines:
        assert lines.readline().startswith(b"INFO")
        link.stall_open_connections()
        old.sendall(b"PING\r\n")
        with socket.create_connection(("127.0.0.1", link.port), timeout=30) as new, new.makefile("rb") as new_lines:
            new.sendall(b"PING\r\n")
            assert [new_lines.readline()[:4] for _ in range(2)] == [b"INFO", b"PONG"]
        old.setblocking(False)
        with pytest.raises(BlockingIOError):
            old.recv(1)
        old.settimeout(30)
        link.resume()
        assert lines.readline() == b"PONG\r\n"


def test_a_child_outlives_the_thread_that_started_it(tmp_path):
    go = tmp_path / "go"
    script = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)"
    child = Process("child", [sys.executable, "-c", script], tmp_path)
    thread = threading.Thread(target=child.start)
    thread.start()
    thread.join()
    go.touch()
    assert child.wait() == 0


def test_a_child_does_not_inherit_the_users_cluster(tmp_path, monkeypatch):
    for name in ("KUBECONFIG", "NATS_URL", "TIDEGATE_PREFIX", "https_proxy"):
        monkeypatch.setenv(name, "the-users-own")
    child = Process("env", ["env"], tmp_path)
    child.start()
    child.wait()
    inherited = [line for line in child.log().splitlines() if line.endswith("=the-users-own")]
    assert inherited == []


def test_a_child_that_dies_unasked_is_reported(tmp_path):
    child = Process("child", [sys.executable, "-c", "raise SystemExit('out of luck')"], tmp_path)
    child.start()
    eventually(lambda: not child.running)
    with pytest.raises(SandboxError, match="child exited with status 1; its last output: out of luck"):
        child.check()


def test_a_reserved_port_is_not_given_out_again(monkeypatch):
    first = Port()
    monkeypatch.setattr("tidegate.sandbox.ports._candidates", lambda: [first.number])
    with pytest.raises(SandboxError, match="no free port"):
        Port()
    first.release()


def test_an_abandoned_directory_is_removed_and_one_in_use_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "tidegate-sandbox-dead").mkdir()
    (tmp_path / "tidegate-sandbox-dead" / "owner.lock").touch()
    with scratch_directory() as first, scratch_directory() as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert list(tmp_path.iterdir()) == []
