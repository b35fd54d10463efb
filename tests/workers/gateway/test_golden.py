"""Each golden/NAME.in.yaml settles as golden/NAME.out.yaml says. TIDEGATE_UPDATE_GOLDEN=1 rewrites the outputs.

An input maps `Kind namespace/name` to a spec, oldest first. `Endpoints` stands for a Service and its EndpointSlice.
An output leaves out what is healthy in a listener, and what is at its default in a rule or a configuration.
"""

import json
import os
from pathlib import Path

import pytest
import yaml

from tests.workers.gateway.world import KINDS
from tidegate.sandbox import gateway_manifests as make
from tidegate.schemas import names
from tidegate.schemas.kinds import object_key, split_key

INPUTS = sorted((Path(__file__).parent / "golden").glob("*.in.yaml"))
HEALTHY = {"Accepted=True", "ResolvedRefs=True", "Programmed=True", "Conflicted=False"}


def objects_of(title, content):
    kind, key = title.split()
    namespace, name = split_key(key)
    if kind == "Endpoints":
        return [make.service(name, namespace), make.endpoint_slice(name, namespace, content)]
    found = {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    if kind in ("Namespace", "EndpointSlice"):
        found["metadata"]["labels"] = content.pop("labels")
        return [found | content]
    return [found | {"spec": content}]


def conditions(holder, omitting=()):
    lines = {}
    for each in holder.get("conditions", ()):
        if f"{each['type']}={each['status']}" not in omitting:
            is_plain = (each["status"], each["reason"]) == ("True", each["type"])
            lines[each["type"]] = is_plain or "{status}, {reason}, {message}".format(**each)
    return lines


def gateway_summary(gateway):
    status = gateway["status"]
    summary = conditions(status) | {"addresses": make.addresses(gateway)}
    for each in status["listeners"]:
        kinds = " ".join(kind["kind"] for kind in each["supportedKinds"]) or "no kind"
        summary[f"listener {each['name']}"] = {"attached": f"{each['attachedRoutes']} of {kinds}"} | conditions(
            each, HEALTHY
        )
    shown = json.loads(gateway["metadata"].get("annotations", {}).get(names.EFFECTIVE_CONFIGURATION, "{}"))
    return summary | {
        f"{path} from {each['from']}": each["value"] for path, each in shown.items() if each["from"] != "default"
    }


def rule_summary(rule):
    spec = {key: value for key, value in rule["spec"].items() if value or key == "refusedWeightIPv6"}
    spec["backends"] = ["{address} port {port} weight {weight}".format(**each) for each in spec.get("backends", ())]
    for field in ("labels", "annotations"):
        if pairs := {key: value for key, value in rule["metadata"][field].items() if names.GROUP not in key}:
            spec[field] = pairs
    return spec


def route_summary(route):
    return {
        " ".join(str(value) for key, value in parent["parentRef"].items() if key not in ("group", "kind")): conditions(
            parent
        )
        for parent in route["status"]["parents"]
    }


def held_summary(found):
    return conditions(found["status"]) | {"finalizers": found["metadata"].get("finalizers", [])}


SUMMARIES = {
    "GatewayClass": held_summary,
    "LoadBalancerConfiguration": held_summary,
    "Gateway": gateway_summary,
    "TCPRoute": route_summary,
    "UDPRoute": route_summary,
    "NetworkRule": rule_summary,
}


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.name.removesuffix(".in.yaml"))
def test_a_scenario_settles_as_its_golden_file_says(world, path):
    for title, content in yaml.safe_load(path.read_text()).items():
        world.put(*objects_of(title, content))
    world.settle()
    outcome = {}
    for kind, summary in SUMMARIES.items():
        for found in world.list(kind):
            title = f"{kind} {object_key(found['metadata']['namespace'], found['metadata']['name'])}"
            if title != "GatewayClass tidegate":
                outcome[title] = summary(found) if "status" in found else "untouched"
    text = yaml.safe_dump(outcome, sort_keys=False, default_flow_style=None, width=118)
    golden = path.with_name(path.name.replace(".in.", ".out."))
    if os.environ.get("TIDEGATE_UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()
