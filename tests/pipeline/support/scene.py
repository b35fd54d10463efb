"""One set of changes to make during any disturbance, and what must follow from them."""

from tests.support.objects import acceptance, is_accepted, is_parked, network_gateway, network_rule, unique_vip


class Scene:
    """Creations, an edit and deletions. A deletion is the easiest to lose, since no later list shows it."""

    def __init__(self, api, new_namespace):
        self._api = api
        self.losing, self.gaining, self.steady = (new_namespace(name) for name in ("losing", "gaining", "steady"))

    def begin(self):
        api, vip = self._api, unique_vip()
        api.create(network_gateway("edge", self.losing))
        api.create(network_gateway("edge", self.steady))
        api.create(network_rule("web", self.losing))
        api.create(network_rule("web", self.gaining))
        api.create(network_rule("edited", self.steady))
        api.create(network_rule("holder", self.steady, vip))
        self._expect("holder", self.steady, is_accepted)
        api.create(network_rule("loser", self.steady, vip))
        self._expect("web", self.losing, is_accepted)
        self._expect("web", self.gaining, is_parked)
        self._expect("edited", self.steady, is_accepted)
        self._expect("loser", self.steady, lambda rule: acceptance(rule) == "Conflict")

    def change(self):
        api = self._api
        api.delete("NetworkGateway", "edge", self.losing)
        api.create(network_gateway("edge", self.gaining))
        api.delete("NetworkRule", "holder", self.steady)
        api.patch("NetworkRule", "edited", self.steady, {"spec": {"vipAddresses": ["127.0.0.1"]}})
        api.create(network_rule("new", self.steady))

    def wait_until_converged(self):
        self._expect("web", self.losing, is_parked)
        self._expect("web", self.gaining, is_accepted)
        self._expect("loser", self.steady, is_accepted)
        self._expect("edited", self.steady, lambda rule: acceptance(rule) == "InvalidAddress")
        self._expect("new", self.steady, is_accepted)

    def move_gateway(self, source, destination):
        """Moves the gateway between the `losing` and `gaining` namespaces, and waits for their rules to follow."""
        self._api.delete("NetworkGateway", "edge", source)
        self._api.create(network_gateway("edge", destination))
        self._expect("web", source, is_parked)
        self._expect("web", destination, is_accepted)

    def _expect(self, name, namespace, holds):
        self._api.wait_for("NetworkRule", name, namespace, holds)
