"""Strange names, large objects and Secrets."""

import base64
import hashlib
import json
import secrets

from tests.pipeline.support import WORKERS
from tests.pipeline.support.notes import note, wait_for_note
from tests.pipeline.support.streams import DECISIONS, EVENTS
from tests.support.objects import config_map, is_accepted, is_parked, network_gateway, network_rule
from tests.support.waiting import eventually

MIRRORED = {"mirror": ""}


def test_rules_and_gateways_may_have_any_legal_name(tidegate, api, namespace):
    tidegate.start_pipeline()
    longest = ".".join(["n" * 63] * 4)[:253]
    for name in ("0", "a.b", "a-b", "a.b.c", longest):
        api.create(network_rule(name, namespace))
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))
    api.create(network_gateway(longest, namespace))
    rules = api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_accepted, rules)))
    assert {rule["status"]["primaryNode"] for rule in rules} == {longest}


def test_the_names_that_rbac_allows_stay_distinct(tidegate, api, namespace):
    names = ["*", ">", "_", "a b", "a.b", "a_b", "a..b", ".a", "a:b", "a?b#c", "a\tb", "a\r\nb", "ü→🌊", "A", "a"]
    names += ["x" * 5000 + "1", "x" * 5000 + "2"]
    tidegate.start_pipeline(WORKERS / "mirror.py")
    for name in names:
        metadata = {"name": name, "namespace": namespace, "labels": MIRRORED}
        api.create({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata})
    api.wait_for_all("Role", namespace, lambda roles: {note(role) for role in roles} == set(names))


def test_an_object_larger_than_a_nats_message_or_a_line_buffer_arrives_whole(tidegate, api, nats, streams, namespace):
    def put(name, text):
        api.apply(config_map(name, namespace, {"text": text}, labels=MIRRORED))
        wait_for_note(api, "ConfigMap", name, namespace, hashlib.sha256(text.encode()).hexdigest())

    # A ConfigMap holds at most 1 MiB, but JSON doubles every quotation mark.
    large = '"' * 900_000
    assert len(json.dumps(large)) > nats.max_payload
    tidegate.start_pipeline(WORKERS / "mirror.py")
    put("large", large + "first")
    put("small", "the watch goes on")
    put("large", large + "second")

    # A new view reads it from the stored log.
    tidegate["worker"].kill()
    changed = large + "third"
    api.apply(config_map("large", namespace, {"text": changed}, labels=MIRRORED))
    eventually(lambda: any(b"third" in (message.data or b"") for message in streams.stored(EVENTS)))
    tidegate["worker"].start()
    put("large", changed)


def test_secret_values_reach_no_stream_and_no_log(tidegate, cluster, api, streams, namespace):
    values = {"listed": secrets.token_hex(15), "watched": secrets.token_hex(15)}

    def apply(name):
        metadata = {"name": name, "namespace": namespace, "labels": MIRRORED}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": values[name]}}
        # Through kubectl, which repeats the value in an annotation.
        assert cluster.kubectl("apply", "-f", "-", input=json.dumps(secret)).returncode == 0

    apply("listed")
    with streams.tap(">") as heard:
        tidegate.start_pipeline(WORKERS / "mirror.py")
        apply("watched")
        for name in values:
            wait_for_note(api, "Secret", name, namespace, "password")
        api.delete("Secret", "watched", namespace)
        eventually(lambda: streams.events("Secret", namespace, "watched")[-1].get("deleted"))
        traffic = b"".join(message.data for message in heard())

    stored = b"".join(message.data or b"" for stream in (EVENTS, DECISIONS) for message in streams.stored(stream))
    logs = "".join(process.log() for process in tidegate.processes).encode()
    assert b"password" in traffic
    for value in values.values():
        for spelling in (value.encode(), base64.b64encode(value.encode())):
            assert spelling not in traffic + stored + logs
