"""The manifests of docs/gateway-api.md."""

import re

from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests


def test_the_guide_shows_the_examples_as_they_are(pytestconfig):
    shown = re.findall(r"```yaml\n(.*?)```", (pytestconfig.rootpath / "docs/gateway-api.md").read_text(), re.DOTALL)
    assert shown == [path.read_text() for path in sorted((pytestconfig.rootpath / "examples/gateway").iterdir())]


def test_the_examples_carry_packets(site, cluster, pytestconfig):
    first, second, third = site.backends
    for namespace, name, host in (("shop", "web", first), ("shop", "dns", second), ("canary", "web", third)):
        site.api.apply(manifests.namespace(namespace))
        site.create(make.endpoint_slice(name, namespace, [host.ipv4]))
    site.create(make.service("web", "shop"), make.service("web", "canary"))
    site.create(make.service("dns", "shop", ports=[{"name": "udp", "protocol": "UDP", "port": 53}]))

    def apply(name):
        applied = cluster.kubectl("apply", "-f", str(pytestconfig.rootpath / "examples/gateway" / name))
        assert applied.returncode == 0, applied.stderr

    apply("1-class.yaml")
    apply("2-gateway.yaml")
    [address] = make.addresses(site.api.wait_for("Gateway", "front", "shop", manifests.is_programmed))
    assert address.startswith("192.0.2.")
    site.reaches(address, {"backend-1"})
    site.reaches(address, {"backend-2"}, 53, "UDP")
    assert site.client.ping(address) and site.client.probe(address, 80).client != site.client.ipv4
    apply("3-canary.yaml")
    eventually(lambda: set(site.client.tally(100, address, 80)) == {"backend-1", "backend-3"})
    apply("4-settings.yaml")
    eventually(lambda: site.client.probe(address, 80).client == site.client.ipv4)
    assert site.client.ping(address)
