"""Each way of proving who we are to NATS, and what wrong credentials look like."""

from contextlib import closing
from urllib.parse import quote

import click
import pytest

from tests.security.minting import Operator, certificate
from tests.support.objects import is_parked, network_rule
from tests.support.waiting import eventually
from tidegate.cli import main
from tidegate.runtime.loading import load
from tidegate.sandbox.broker import NatsServer
from tidegate.schemas.nats_permissions import permissions

PASSWORD = "p@ss:/, %41#?"


@pytest.fixture
def nats(tmp_path):
    """Not started yet."""
    with closing(NatsServer(tmp_path / "nats")) as server:
        yield server


@pytest.fixture
def authority(tmp_path):
    return certificate(tmp_path, "authority")


def start_with_mutual_tls(nats, authority, more=""):
    own, key = certificate(authority[0].parent, "server", authority)
    files = f'cert_file: "{own}", key_file: "{key}", ca_file: "{authority[0]}"'
    nats.extra_config = f"tls {{ {files}, verify: true, timeout: 20 }}\n{more}"
    nats.start()


def failure(tidegate, *arguments):
    result = tidegate.run(*arguments)
    assert result.returncode == 2, result.stdout + result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_every_command_that_uses_nats_takes_every_kind_of_credentials():
    context = click.Context(main.tidegate)
    commands = (main.tidegate.get_command(context, name) for name in main.tidegate.list_commands(context))
    flags = [{each.name for each in command.params} for command in commands]
    using = [each for each in flags if "nats_url" in each]
    assert len(using) >= 12
    assert all({"nats_creds", "nats_ca", "nats_cert", "nats_key", "nats_secret_dir"} <= each for each in using)


def test_credentials_files_with_each_roles_permissions_over_mutual_tls(
    tidegate, nats, authority, api, namespace, tmp_path
):
    operator = Operator()
    start_with_mutual_tls(nats, authority, operator.config)
    own, key = certificate(tmp_path, "client", authority)
    tidegate.configure(nats_ca=authority[0], nats_cert=own, nats_key=key)
    for holder in ("watcher", "router", "worker", "person"):
        workers = [each.name for each in load(["rules"])] if holder == "worker" else []
        (tmp_path / holder).write_text(operator.credentials(holder, permissions(holder, holder, "tidegate", workers)))
        tidegate.configure(nats_creds=tmp_path / holder)
        if holder != "person":
            tidegate.start(holder, *(["rules"] if workers else []))
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_parked)
    tidegate.wait_until_healthy()
    assert "NoGatewayNodes" in tidegate.run("why", "NetworkRule/web", "-n", namespace).stdout

    tidegate["worker"].stop()
    eventually(lambda: tidegate.run("retire", "peers").returncode == 0)
    assert not any("violation" in process.log().lower() for process in (nats, *tidegate.processes))


def test_wrong_files_each_give_one_line(tidegate, nats, authority, tmp_path):
    start_with_mutual_tls(nats, authority)
    own, key = certificate(tmp_path, "client", authority)
    stranger = certificate(tmp_path, "stranger")
    for arguments, expected in [
        (["--nats-ca", stranger[0], "--nats-cert", own, "--nats-key", key], "check --nats-ca"),
        (["--nats-ca", tmp_path / "absent"], "absent"),
        (["--nats-cert", own, "--nats-key", stranger[1]], "client.crt"),
        (["--nats-key", key], "needs --nats-cert"),
        (["--nats-creds", key], "not a NATS credentials file"),
        (["--nats-secret-dir", tmp_path / "absent"], "--nats-secret-dir"),
        (["--nats-ca", authority[0]], "--nats-cert"),
    ]:
        assert expected in failure(tidegate, "status", *arguments)
    assert "not a NATS credentials file" in failure(tidegate, "router", "--nats-creds", key)


def test_credentials_are_not_sent_to_a_server_without_tls(tidegate, nats, authority):
    nats.start()
    assert "secure" in failure(tidegate, "status", "--nats-ca", authority[0]).lower()


def test_a_wrong_password_is_said_once_and_a_corrected_one_is_picked_up(tidegate, nats, proxy, tmp_path):
    nats.extra_config = f"authorization {{ user: me, password: '{PASSWORD}', timeout: 20 }}"
    nats.start()
    link = proxy(nats.port)
    (tmp_path / "user").write_text("me\n")
    (tmp_path / "password").write_text("mistaken\n")
    router = tidegate.start("router", "--nats-secret-dir", tmp_path, "--nats-url", link.address)
    eventually(lambda: link.accepted >= 10)
    assert router.log().count("refuses these credentials") == 1

    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    router.wait_until_ready(lambda: '"active"' in router.log(), 60)
    tidegate.environment["NATS_URL"] = f"nats://me:{quote(PASSWORD, safe='')}@{link.address}"
    assert [each["role"] for each in tidegate.status()["roles"]] == ["router"]

    wrong = failure(tidegate, "status", "--nats-url", f"nats://me:mistaken@{link.address}")
    assert "refuses these credentials" in wrong
    unescaped = failure(tidegate, "status", "--nats-url", f"nats://me:mis/taken@{link.address}")
    assert "percent-encoded" in unescaped
    assert "taken" not in wrong + unescaped + router.log()
