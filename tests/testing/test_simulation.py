from datetime import datetime, timedelta

import pytest

import tidegate
from tests.support.objects import config_map, network_rule
from tidegate.errors import ConfigurationError
from tidegate.schemas.kubernetes import ConfigMap, Node, Secret
from tidegate.schemas.resources import NetworkRule
from tidegate.testing import Simulation


def typed_map(name, **data):
    return ConfigMap(metadata=tidegate.Metadata(name), data=data)


def test_a_requeue_runs_at_its_virtual_time():
    @tidegate.worker(ConfigMap, writes=[ConfigMap])
    def expire(config, ctx):
        left = datetime.fromisoformat(config.metadata.creation_timestamp) + timedelta(days=1) - ctx.now
        if left > timedelta(0):
            ctx.requeue(left)
        else:
            ctx.delete(config)

    simulation = Simulation(expire, objects=[typed_map("old")])
    start = simulation.now
    simulation.advance(timedelta(hours=23))
    assert simulation.get(ConfigMap, "old").namespace == "default"
    simulation.advance(timedelta(hours=2))
    assert simulation.get(ConfigMap, "old") is None
    assert simulation.decisions[-1].time == (start + timedelta(days=1)).timestamp()


def test_a_kind_that_is_not_synced_parks_its_readers():
    @tidegate.worker(ConfigMap, reads=[Node])
    def count(config, ctx):
        ctx.label("nodes", str(len(ctx.list(Node))))
        ctx.event("Counted", "the nodes")

    simulation = Simulation(count)
    simulation.set_state(Node, "forbidden")
    simulation.apply(typed_map("a"), Node(metadata=tidegate.Metadata("one")))
    assert (simulation.decisions[-1].outcome, simulation.events) == ("parked", [])
    simulation.set_state(Node, "synced")
    assert simulation.get(ConfigMap, "a").metadata.labels == {"nodes": "1"}
    assert [event["reason"] for event in simulation.events] == ["Counted"]


@pytest.mark.parametrize(
    ("act", "advice"),
    [
        (lambda ctx: ctx.list(Node), "add Node to its reads=[...]"),
        (lambda ctx: ctx.child(typed_map("a")), "add ConfigMap to its owns=[...]"),
        (lambda ctx: ctx.apply(typed_map("a")), "add ConfigMap to its writes=[...]"),
        (lambda ctx: ctx.child(config_map("a", "b")), "add ConfigMap to its owns=[...] or writes=[...]"),
        (lambda ctx: ctx.lookup(tidegate.Index(NetworkRule, "spec.port"), 80), "to worker careless's indexes=[...]"),
        (lambda ctx: ctx.setting("colour"), "add colour to worker careless's settings={...}"),
    ],
)
def test_what_is_undeclared_names_the_declaration_to_add(act, advice):
    @tidegate.worker(NetworkRule)
    def careless(rule, ctx):
        act(ctx)

    with pytest.raises(AssertionError, match="careless failed on a/web") as raised:
        Simulation(careless, objects=[network_rule("web", "a")])
    assert advice in str(raised.value)


def test_a_worker_that_never_settles_fails_with_what_it_writes():
    @tidegate.worker(ConfigMap)
    def restless(config, ctx):
        ctx.label("seen", config.metadata.resource_version)

    with pytest.raises(AssertionError, match=r"restless never settles on a.*seen"):
        Simulation(restless, objects=[typed_map("a")])


def test_settings_stay_in_their_simulation():
    @tidegate.worker(ConfigMap, settings={"colour": "grey"})
    def paint(config, ctx):
        ctx.label("colour", ctx.setting("colour"))

    for settings, colour in (({"colour": "red"}, "red"), (None, "grey")):
        simulation = Simulation(paint, objects=[typed_map("a")], settings=settings)
        assert simulation.get(ConfigMap, "a").metadata.labels == {"colour": colour}


def test_a_secret_is_fetched_but_blank_in_the_view():
    @tidegate.worker(Secret, secrets=True)
    async def measure(secret, ctx):
        values = await ctx.secret(secret.name, secret.namespace)
        ctx.label("lengths", f"{len(secret.data['key'])}-{len(values['key'])}")

    simulation = Simulation(measure, objects=[Secret(metadata=tidegate.Metadata("a"), data={"key": b"sentinel"})])
    assert simulation.get(Secret, "a").metadata.labels == {"lengths": "0-8"}


def test_a_follower_is_refused():
    @tidegate.follower()
    async def watch(following):
        await following.changes()

    with pytest.raises(ConfigurationError, match="use tidegate_sandbox"):
        Simulation(watch)
