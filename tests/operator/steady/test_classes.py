import pytest

from tests.operator.installation import CLASS, DEFAULT, NAMESPACE, gateway, gateway_class, manifest, says
from tidegate.schemas.gateway_api import GATEWAY_EXISTS

THEIRS = "example.test/backup"


@pytest.mark.parametrize(
    ("controller", "complaint"),
    [("tidegate.dev/gateway-controller", "made by someone else"), ("example.test/other", "example.test/other")],
)
def test_someone_elses_class_is_reported_and_left_alone(installation, api, controller, complaint):
    api.create(gateway_class("taken", controller))
    installation.describe(gatewayClasses=[{"name": "taken"}, {"name": "free"}])
    assert says("Available", "False")(installation.wait_until("Degraded", "True", complaint))
    api.wait_for("GatewayClass", "free", None, says("Accepted"))

    installation.install()
    api.wait_until_gone("GatewayClass", "free")
    assert api.get("GatewayClass", "taken")["metadata"].keys().isdisjoint({"labels", "ownerReferences"})
    api.delete("GatewayClass", "taken")


def test_a_class_waits_for_its_configuration(installation, api):
    installation.describe(gatewayClasses=[{"name": "tidegate", "parametersRef": {"name": "late"}}])
    installation.wait_until("Degraded", "True", f"{NAMESPACE}/late was not found")
    api.create(manifest("LoadBalancerConfiguration", "late", NAMESPACE))
    installation.wait_until("Available")

    installation.install()
    assert "parametersRef" not in api.get(*CLASS)["spec"]


@pytest.fixture
def held_class(api):
    """The class, once two Gateways hold it."""
    for name in ("a", "b"):
        api.create(gateway(name))
        api.wait_for("Gateway", name, NAMESPACE, says("Accepted"))
    yield api.wait_for(*CLASS, lambda found: GATEWAY_EXISTS in found["metadata"].get("finalizers", ()))
    api.delete_all("Gateway", NAMESPACE)
    api.wait_for(*CLASS, lambda found: not found["metadata"].get("finalizers"))


def test_a_class_deleted_under_its_gateways_is_replaced(installation, api, held_class):
    with installation.new_repairs() as repairs:
        api.delete(*CLASS)
        api.wait_for(*CLASS, lambda found: found["metadata"]["uid"] != held_class["metadata"]["uid"])
    [message] = repairs
    assert "blocked by 2 Gateways" in message


def test_a_strangers_finalizer_stays_until_the_spec_releases_it(installation, api, held_class):
    api.patch(*CLASS, {"metadata": {"finalizers": [GATEWAY_EXISTS, THEIRS]}})
    api.delete(*DEFAULT)
    api.wait_for(*CLASS, lambda found: "deletionTimestamp" in found["metadata"])
    installation.describe()

    assert says("Available", "False")(installation.wait_until("Degraded", "True", THEIRS))
    api.wait_for(*CLASS, lambda found: GATEWAY_EXISTS not in found["metadata"].get("finalizers", ()))
    installation.settle()
    assert api.get(*CLASS)["metadata"]["finalizers"] == [THEIRS]

    installation.install(releaseFinalizers=[THEIRS])
    assert api.get(*CLASS)["metadata"]["uid"] != held_class["metadata"]["uid"]
    first, second = installation.repairs()
    assert GATEWAY_EXISTS in first["message"]
    assert THEIRS in second["message"]
