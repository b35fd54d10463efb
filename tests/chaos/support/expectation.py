"""What the cluster must come to, worked out from what users asked for and with none of the workers' code."""

from collections import defaultdict

from tests.chaos.support.world import CLASS, CONFIGURATION, EDGE, GATEWAY_VIPS, INVALID_VIP, STATIC_VIP, TENANT
from tidegate.sandbox import manifests
from tidegate.sandbox.gateway_manifests import addresses

GATEWAY_OWNER = "owner.tidegate.dev/gateways"
KINDS = ("NetworkRule", "NetworkGateway", "BGPAdvertisement", "AddressClaim", "Gateway", "TCPRoute", CONFIGURATION)


def assert_converged(api, world, lab):
    found = {kind: {_key(each): each for each in api.list(kind)} for kind in KINDS}
    stuck = [(kind, key) for kind in KINDS for key, each in found[kind].items() if _is_deleting(each)]
    assert not stuck, "finalizers are stuck"
    generated = {key: rule for key, rule in found["NetworkRule"].items() if owning_gateway(rule)}
    for kind in ("NetworkRule", "NetworkGateway", "Gateway", "TCPRoute", CONFIGURATION):
        assert found[kind].keys() - generated.keys() == world.wanted[kind].keys()
    _check_gateways(world, found, generated.values())
    accepted = _check_rules(world, found["NetworkRule"])
    announced = _check_advertisements(accepted, found["BGPAdvertisement"])
    if lab:
        _check_nodes(world, found, accepted, announced, lab)
    return True


def owning_gateway(child):
    """Its UID."""
    return child["metadata"].get("labels", {}).get(GATEWAY_OWNER)


def _key(obj):
    return obj["metadata"].get("namespace"), obj["metadata"]["name"]


def _is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


def _nodes(world, namespace):
    """Whether each node is draining."""
    gateways = world.wanted["NetworkGateway"].items()
    return {name: spec.get("drain", False) for (where, name), spec in gateways if where == namespace}


def _check_gateways(world, found, generated):
    configurations, expected, holders = world.wanted[CONFIGURATION], {}, {}
    for key, spec in world.wanted["Gateway"].items():
        gateway = found["Gateway"][key]
        assert manifests.reason(gateway, "Accepted") == "Accepted", gateway
        assert len(addresses(gateway)) == 1, gateway
        [address] = addresses(gateway)
        assert address in GATEWAY_VIPS and address not in holders, gateway
        holders[address] = key[1]
        assert found[CONFIGURATION][key]["metadata"].get("finalizers"), key
        parents = found["TCPRoute"][key].get("status", {}).get("parents", ())
        assert [manifests.condition({"status": each}, "Accepted")["status"] for each in parents] == ["True"], key

        of_class, own = configurations[TENANT, CLASS], configurations[key]
        merged = of_class | own if of_class["mergingMode"] == "prefer-gateway" else own | of_class
        for listener in spec["listeners"]:
            expected[gateway["metadata"]["uid"], listener["port"]] = _served([address], world.endpoints, merged)

    claims = {claim["spec"]["address"]: claim["spec"]["gateway"]["name"] for claim in found["AddressClaim"].values()}
    assert claims == holders
    actual = {}
    for rule in generated:
        spec = rule["spec"]
        backends = [backend["address"] for backend in spec.get("backends", ())]
        actual[owning_gateway(rule), spec["port"]] = _served(spec["vipAddresses"], backends, spec)
    assert actual == expected
    assert len(generated) == len(expected)


def _served(vips, backends, settings):
    return vips, sorted(backends), settings.get("enableICMP", False), settings.get("sourceRanges", [])


def _check_rules(world, rules):
    """Which of several rivals wins depends on who came first, so that alone is read from the cluster."""
    rivals, primaries, accepted = defaultdict(dict), defaultdict(set), {}
    for key, rule in rules.items():
        spec, nodes, verdict = rule["spec"], _nodes(world, key[0]), manifests.acceptance(rule)
        [vip], primary = spec["vipAddresses"], rule.get("status", {}).get("primaryNode")
        if not nodes:
            assert verdict == "NoGatewayNodes", rule
        elif vip == INVALID_VIP:
            assert verdict == "InvalidAddress", rule
        else:
            rivals[vip, spec["port"]][key] = verdict
        if manifests.is_accepted(rule):
            accepted[key] = rule
            assert primary in ([name for name, draining in nodes.items() if not draining] or [None]), rule
            primaries[key[0], vip].add(primary)
        else:
            assert primary is None and key[1].startswith("rival-"), rule
    for verdicts in rivals.values():
        losers = ["Conflict"] * (len(verdicts) - 1)
        assert sorted(verdicts.values(), key=str) == [*losers, "GatewayNodesRegistered"], verdicts
    assert not {vip: nodes for vip, nodes in primaries.items() if len(nodes) > 1}
    return accepted


def _check_advertisements(accepted, advertisements):
    expected = {
        key: {"prefixes": [f"{rule['spec']['vipAddresses'][0]}/32"], "primaryNode": rule["status"]["primaryNode"]}
        for key, rule in accepted.items()
        if key[0] == EDGE and rule["spec"]["vipAddresses"] != [STATIC_VIP]
    }
    assert {key: each["spec"] for key, each in advertisements.items()} == expected
    return {(spec["prefixes"][0], spec["primaryNode"]) for spec in expected.values()}


def _check_nodes(world, found, accepted, announced, lab):
    pool = _nodes(world, EDGE)
    members = [node.name for node in lab.nodes if node.name in pool]
    for name in members:
        assert manifests.is_ready(found["NetworkGateway"][EDGE, name]), found["NetworkGateway"][EDGE, name]
    for each in (*(rule for key, rule in accepted.items() if key[0] == EDGE), *found["Gateway"].values()):
        assert manifests.is_programmed(each), each
    expected = {
        (prefix, name, 100 if name == primary else 50)
        for prefix, primary in announced
        for name in members
        if not pool[name]
    }
    assert {(route.prefix, route.node, route.local_preference) for route in lab.router.routes()} == expected
