"""What each of the chart's NATS users may do, on the rendered configuration."""

import asyncio
import json

import nats
import pytest

from tests.chart.support.broker import start_nats
from tests.chart.support.helm import NAMESPACE, Helm
from tests.chart.support.kubelet import Kubelet
from tidegate.sandbox import programs
from tidegate.sandbox.ports import LOOPBACK
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.schemas.nats_permissions import inbox_prefix, permissions

USERS = {"watcher", "router", "worker", "worker-notes", "node", "person"}
MAY_PUBLISH = {
    "tidegate.event._.Node._.one": {"watcher"},
    "tidegate.log.epoch": {"watcher"},
    "tidegate.work.rules.default.web": {"router"},
    "tidegate.decision.rules.default.web": {"worker"},
    "tidegate.decision.notes.default.web": {"worker-notes"},
    "tidegate.unchanged.rules": {"worker"},
    "tidegate.router.control": {"router", "person"},
    "$KV.TIDEGATE_LEASES.lease.watcher": {"watcher"},
    "$KV.TIDEGATE_LEASES.lease.router": {"router"},
    "$KV.TIDEGATE_REGISTRY.rules": {"worker", "router"},
    "$JS.API.CONSUMER.MSG.NEXT.TIDEGATE_WORK.rules": {"worker"},
    "$JS.API.STREAM.MSG.DELETE.TIDEGATE_EVENTS": {"watcher"},
    "$JS.API.STREAM.PURGE.TIDEGATE_EVENTS": set(),
    "$JS.API.STREAM.UPDATE.TIDEGATE_EVENTS": set(),
    "$JS.API.STREAM.DELETE.TIDEGATE_EVENTS": set(),
    "_INBOX.watcher.reply": {"router"},
}
MAY_SUBSCRIBE = {">": set(), "_INBOX.>": set(), "_INBOX.watcher.>": {"watcher"}, "tidegate.router.control": {"router"}}


class Broker:
    def __init__(self, kubelet, pod):
        self.url = f"nats://{LOOPBACK}:{pod.port('client')}"
        self.logins = {user: kubelet.secret(f"tidegate-nats-{user}", NAMESPACE) for user in USERS}

    def connect(self, user, **options):
        return nats.connect(self.url, inbox_prefix=inbox_prefix(user), **self.logins[user], **options)

    def permitted(self, action, subjects):
        """For each subject, the users that the server did not refuse."""

        async def attempt(user, subject):
            refusals = []

            async def note(error):
                refusals.append(str(error))

            async with await self.connect(user, error_cb=note) as connection:
                await getattr(connection, action)(subject)
                # The first flush's ping can overtake what is still buffered.
                await connection.flush()
                await connection.flush()
            assert all("permissions violation" in each for each in refusals)
            return not refusals

        return {subject: {user for user in USERS if asyncio.run(attempt(user, subject))} for subject in subjects}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return Helm(tmp_path_factory.mktemp("helm")).render(extraWorkers={"notes": {"run": ["a.py"], "names": ["notes"]}})


@pytest.fixture(scope="module", params=[programs.nats_server, programs.recent_nats_server], ids=["old", "recent"])
def broker(request, rendered):
    with scratch_directory() as directory, Kubelet(directory, lambda kind, name, _: rendered[kind, name]) as kubelet:
        [pod] = start_nats(kubelet, rendered["StatefulSet", "tidegate-nats"], request.param())
        yield Broker(kubelet, pod)


def test_the_templates_give_the_permissions_that_the_code_does(rendered):
    lines = [line.strip() for line in rendered["ConfigMap", "tidegate-nats"]["data"]["nats.conf"].splitlines()]
    given = lines[lines.index('user: "worker-notes"') + 2].removeprefix("permissions: ")
    assert json.loads(given) == permissions("worker", "worker-notes", "tidegate", ["notes"])


def test_each_subject_has_only_its_own_publishers(broker):
    assert broker.permitted("publish", MAY_PUBLISH) == MAY_PUBLISH


def test_nobody_overhears_another(broker):
    assert broker.permitted("subscribe", MAY_SUBSCRIBE) == MAY_SUBSCRIBE


def test_nobody_gets_in_without_a_password(broker, tmp_path):
    result = Roles(tmp_path, tmp_path / "absent", broker.url).run("status")
    assert result.returncode == 2
    assert "refuses these credentials" in result.stderr


def test_a_role_with_anothers_credentials_says_what_it_is_denied(broker, tmp_path):
    url = broker.url.replace("//", "//worker:{password}@".format(**broker.logins["worker"]))

    async def create_leases():
        async with await broker.connect("watcher") as watcher:
            await watcher.jetstream().add_stream(name="KV_TIDEGATE_LEASES", subjects=["$KV.TIDEGATE_LEASES.>"])

    asyncio.run(create_leases())
    with Roles(tmp_path, tmp_path / "absent", url) as roles:
        router = roles.start("router")
        router.wait_until_ready(lambda: "correct its permissions" in router.log(), 60)
        assert "member.router" in router.log()


def test_the_documented_gap_is_real_a_request_can_have_its_answer_stored_in_the_log(broker):
    """NATS does not check a reply subject. If that changes, docs/security.md should too."""
    subject = "tidegate.event._.Node._.two"

    async def stored():
        async with await broker.connect("watcher") as watcher, await broker.connect("node") as node:
            stream = watcher.jetstream()
            await stream.add_stream(name="TIDEGATE_EVENTS", subjects=["tidegate.event.>"])
            await node.publish("$JS.API.STREAM.INFO.TIDEGATE_EVENTS", reply=subject)
            async with asyncio.timeout(20):
                while not (await stream.stream_info("TIDEGATE_EVENTS")).state.messages:
                    await asyncio.sleep(0.05)
            return json.loads((await stream.get_msg("TIDEGATE_EVENTS", subject=subject)).data)

    assert asyncio.run(stored())["type"].endswith("stream_info_response")
