"""Start-up never gives up, and status names what is missing."""

import copy

import yaml

from tests.operator.installation import AGENTS, CLASS, CRD, DEFAULT, crd_name, pod_of, says
from tests.support.objects import condition
from tests.support.waiting import eventually
from tests.support.web import serve
from tidegate.sandbox import gateway_crds
from tidegate.schemas import gateway_api
from tidegate.schemas.crds import stand_in
from tidegate.workers.operator import crds


def states(found):
    return {each["name"]: each["state"] for each in found.get("status", {}).get("workers", ())}


def wait_for_states(api, **wanted):
    return api.wait_for(*DEFAULT, lambda found: states(found).items() >= wanted.items())


def let_the_watcher_read_udproutes(api, allowed):
    rules = api.get("ClusterRole", "tidegate-watcher")["rules"]
    for rule in rules:
        if rule["resources"] == ["udproutes"]:
            rule["verbs"] = ["list", "watch"] if allowed else ["get"]
    api.patch("ClusterRole", "tidegate-watcher", None, {"rules": rules})


def test_crds_and_permissions_may_come_late_and_go_again(installation, api, tidegate, tmp_path):
    source = tmp_path / "late.yaml"
    tidegate.configure(gateway_api_crds=source)
    # It holds the kind's name, which keeps the real CRD from being established.
    squatter = copy.deepcopy(stand_in(gateway_api.TCPRoute))
    squatter["metadata"]["name"] = crd_name("squatters")
    squatter["spec"]["names"] |= {"plural": "squatters", "singular": "squatter"}
    squatter["spec"]["versions"][0]["served"] = False
    api.create(squatter)
    installation.start()
    installation.describe()

    installation.wait_until("Degraded", "True", str(source))
    # A worker that has not started is Waiting too.
    installation.wait_until("Available", "False", "GatewayClass")
    found = wait_for_states(api, rules="Running", classes="Waiting", gateways="Waiting")
    assert says("Available", "False", "GatewayClass")(found)
    api.wait_for(*AGENTS, bool)
    eventually(lambda: sum(each["cause"]["trigger"] == "requeue" for each in installation.decisions()) >= 3)

    let_the_watcher_read_udproutes(api, False)
    wait_for_states(api, udproutes="Error")
    source.write_text(yaml.safe_dump_all(gateway_crds.load(None)))
    api.wait_for(
        *DEFAULT, lambda found: condition(found, "CRDsReady")["message"].endswith(f": {crd_name('tcproutes')}")
    )
    found = wait_for_states(api, classes="Running", tcproutes="Waiting", udproutes="Error")
    assert says("Degraded", "True", "UDPRoute.gateway.networking.k8s.io is forbidden")(found)
    assert says("Progressing", "True", "TCPRoute")(found)
    api.wait_for(*CLASS, says("Accepted"))

    api.delete(CRD, crd_name("squatters"))
    assert says("Available", "False")(wait_for_states(api, tcproutes="Running"))
    let_the_watcher_read_udproutes(api, True)
    assert says("Degraded", "False")(installation.wait_until("Available"))
    assert installation.repairs() == []

    before = api.get(*CLASS)["metadata"]["uid"]
    api.delete(CRD, crd_name("gatewayclasses"))
    api.wait_for(*CLASS, lambda found: found["metadata"]["uid"] != before and says("Accepted")(found))
    installation.wait_until("Available")
    assert f"{CRD} {crd_name('gatewayclasses')}" in [repair["object"] for repair in installation.repairs()]


def test_the_source_is_fetched_only_when_needed_and_workers_die_and_upgrade_on_their_own(installation, api, tidegate):
    definitions = gateway_crds.load(None)
    for name in crds.MANAGED - crds.REQUIRED:
        definitions.append(other := copy.deepcopy(definitions[0]))
        plural = name.partition(".")[0]
        other["metadata"]["name"], other["spec"]["names"] = name, {"plural": plural, "kind": plural[:-1].title()}
    api.install_crds(definitions)

    with serve(yaml.safe_dump_all(definitions).encode()) as server:
        tidegate.configure(gateway_api_crds=server.url)
        tidegate.start_pipeline("rules", "operator", "classes", "configurations", "gateways", "tcproutes")
        installation.describe()
        installation.wait_until("Available", "False", "worker udproutes has not started")
        alone = tidegate.start("worker", "udproutes")
        installation.wait_until("Available")
        assert server.requests == 0

        alone.kill()
        found = installation.wait_until("Degraded", "True", "worker udproutes has no live pod")
        assert says("Available", "False")(found)
        assert [name for name, state in states(found).items() if state != "Running"] == ["udproutes"]
        alone.start()
        installation.wait_until("Available")

        api.delete(CRD, crd_name("httproutes"))
        api.wait_for(*DEFAULT, lambda found: found["status"].get("repairs"))
        api.wait_for(CRD, crd_name("httproutes"), None, bool)
        assert server.requests == 1

        for process in tidegate.processes[2:]:
            process.stop()
        with installation.new_repairs() as repairs:
            tidegate.start("worker", "--image=example.test/tidegate:next")
            api.wait_for(*AGENTS, lambda found: pod_of(found)["containers"][0]["image"].endswith(":next"))
            installation.wait_until("Available")
        assert repairs == [], "an upgrade is no repair"
