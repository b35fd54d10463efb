import pytest

from tests.operator.installation import NAMESPACE, manifest
from tidegate.kube.client import ApiError
from tidegate.schemas.kubernetes import Namespace
from tidegate.schemas.resources import GatewayAPI
from tidegate.testing import Simulation
from tidegate.testing.memory import MemoryApi


@pytest.mark.parametrize("contested", ["/gatewayapis/default/status", f"/namespaces/{NAMESPACE}"])
def test_a_repair_is_recorded_once_whichever_write_meets_a_conflict(monkeypatch, contested):
    simulation = Simulation("operator-namespace", objects=[manifest("GatewayAPI", "default")])
    request, conflicts = MemoryApi.request, [ApiError(409, "someone else was first")]

    async def conflict_once(api, method, url, *arguments):
        if conflicts and f"{contested}?" in url:
            raise conflicts.pop()
        return await request(api, method, url, *arguments)

    monkeypatch.setattr(MemoryApi, "request", conflict_once)
    simulation.delete(Namespace, NAMESPACE)
    simulation.advance(1)

    assert not conflicts
    assert simulation.get(Namespace, NAMESPACE)
    expected = [f"creating Namespace {NAMESPACE} again, which was gone"]
    assert [repair.message for repair in simulation.get(GatewayAPI, "default").status.repairs] == expected
    assert [event["message"] for event in simulation.events] == expected


def test_going_back_to_an_earlier_spec_is_no_repair(monkeypatch):
    def described(team):
        return manifest("GatewayAPI", "default", namespace={"labels": {"team": team}})

    simulation, request = Simulation("operator-namespace", objects=[described("a")]), MemoryApi.request

    async def refuse_status(api, method, url, *arguments):
        if "/status?" in url:
            raise ApiError(409, "someone else was first")
        return await request(api, method, url, *arguments)

    with monkeypatch.context() as patched:
        patched.setattr(MemoryApi, "request", refuse_status)
        simulation.apply(described("b"))
    assert simulation.get(Namespace, NAMESPACE).metadata.labels["team"] == "b"
    simulation.apply(described("a"))
    assert simulation.get(Namespace, NAMESPACE).metadata.labels["team"] == "a"
    assert not simulation.get(GatewayAPI, "default").status.repairs
