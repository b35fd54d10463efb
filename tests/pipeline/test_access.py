"""Roles under real ServiceAccounts."""

import pytest

from tests.pipeline.support.accounts import allow_everything, create_account, environment_of
from tests.pipeline.support.reports import RULES, stuck, wait_for_kind, wait_for_problem
from tests.support.objects import is_parked, network_rule
from tests.support.tokens import has_lapsed
from tests.support.waiting import eventually

pytestmark = pytest.mark.private_cluster


def test_the_printed_crds_and_rbac_are_all_that_the_roles_need(tidegate, cluster, api, scene, writes, tmp_path):
    for command in (["crds"], ["rbac", "--namespace", "default"]):
        applied = cluster.kubectl("apply", "--server-side", "-f", "-", input=tidegate.run(*command).stdout)
        assert applied.returncode == 0, applied.stderr
    for role in ("watcher", "worker"):
        token = api.service_account_token(f"tidegate-{role}", "default")
        tidegate.start(role, env=environment_of(cluster, role, token=token))
    tidegate.start("router", env={"KUBECONFIG": str(tmp_path / "absent")})

    tidegate.wait_until_healthy()
    scene.begin()
    scene.change()
    scene.wait_until_converged()
    assert {write.user for write in writes.since_reset()} == {"system:serviceaccount:default:tidegate-worker"}
    assert writes.since_reset(code=403) == []

    for role, verb, resource in [
        ("watcher", "patch", "networkrules"),
        ("watcher", "list", "secrets"),
        ("worker", "delete", "customresourcedefinitions"),
        ("worker", "patch", "nodes"),
        ("worker", "get", "secrets"),
    ]:
        answer = cluster.kubectl("auth", "can-i", verb, resource, f"--as=system:serviceaccount:default:tidegate-{role}")
        assert answer.stdout.strip() == "no"


def test_a_forbidden_kind_gives_one_line_with_the_remedy_and_syncs_once_it_is_allowed(tidegate, cluster, api, scene):
    watcher = tidegate.start("watcher", env=environment_of(cluster, "late", token=create_account(api, "late")))
    tidegate.start("router")
    tidegate.start("worker")

    assert not wait_for_kind(tidegate, RULES, "forbidden")["healthy"]
    problem = wait_for_problem(tidegate, RULES)
    assert "tidegate rbac" in problem
    assert "\n" not in problem
    assert sum(RULES in line and "tidegate rbac" in line for line in watcher.log().splitlines()) == 1

    allow_everything(api, "late")
    scene.begin()
    tidegate.wait_until_healthy()


def test_a_forbidden_write_is_reported_and_made_once_it_is_allowed(tidegate, cluster, api, namespace):
    tidegate.start("watcher")
    tidegate.start("router")
    tidegate.start("worker", env=environment_of(cluster, "late", token=create_account(api, "late")))
    api.create(network_rule("web", namespace))

    failure = eventually(lambda: stuck(tidegate, "rules", "failing").get(f"{namespace}/web"))
    assert "forbidden" in failure["message"].lower()
    allow_everything(api, "late")
    api.wait_for("NetworkRule", "web", namespace, is_parked)


def test_every_role_goes_on_when_the_token_file_is_replaced(tidegate, cluster, api, scene, proxy, tmp_path):
    old, new = create_account(api, "old"), create_account(api, "new")
    allow_everything(api, "old")
    allow_everything(api, "new")
    token_file = tmp_path / "token"
    token_file.write_text(old)
    link = proxy(cluster.apiserver.port)
    tidegate.environment |= environment_of(cluster, "rotating", token_file=token_file, url=f"https://{link.address}")
    tidegate.start_pipeline()
    scene.begin()

    (tmp_path / "next").write_text(new)
    (tmp_path / "next").replace(token_file)
    api.delete("ServiceAccount", "old", "default")

    eventually(lambda: has_lapsed(cluster, old), interval=0.5)
    link.disconnect()  # an open watch is not authenticated again
    scene.change()
    scene.wait_until_converged()
