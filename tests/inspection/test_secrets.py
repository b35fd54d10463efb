import base64
import json
import secrets
from pathlib import Path

from tests.pipeline.support.streams import Streams
from tests.support.objects import config_map
from tests.support.waiting import eventually

WORKERS = Path(__file__).with_name("leaky_workers.py")
WAYS = ("copy", "raise", "refused")


def test_a_secrets_value_is_in_no_stream_export_log_or_explanation(tidegate, cluster, api, nats, namespace):
    sentinel = secrets.token_hex(15)
    metadata = {"name": "source", "namespace": namespace}
    source = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": sentinel}}
    # Through kubectl, which repeats the value in an annotation.
    assert cluster.kubectl("apply", "-f", "-", input=json.dumps(source)).returncode == 0
    tidegate.configure(all_kinds=True, log_level="debug")

    def printed(*arguments):
        result = tidegate.run(*arguments)
        return result.stdout + result.stderr

    with Streams(nats.url).tap("tidegate.>") as heard:
        tidegate.start_pipeline(WORKERS)
        for way in WAYS:
            api.create(config_map(way, namespace, {"leak": way}))
        copy = api.wait_for("Secret", "copy", namespace, bool)
        # The Events that report the failures and the copy reach the log too.
        eventually(lambda: len(printed("events", "events", "-n", namespace).splitlines()) >= len(WAYS))
        texts = [printed("why", f"cm/{way}", "-n", namespace, "-v", "--html", f"{way}.html") for way in WAYS]
        texts += [printed("why", "secret/copy", "-n", namespace), printed("status"), printed("export", "-")]
        texts += [printed("events", "-n", namespace, "--diff"), printed("replay", "-w", WORKERS)]
        texts += [message.data.decode(errors="replace") for message in heard()]
    texts += [page.read_text() for page in tidegate.directory.glob("*.html")]
    texts += [process.log() for process in tidegate.processes]
    everything = "\n".join(texts)

    assert base64.b64decode(copy["data"]["password"]).decode() == sentinel
    assert "ValueError: [secret] in {'password': b'[secret]'}" in everything
    assert "written by leaky" in everything
    assert "Not replayed, because it reads Secret values" in everything
    for spelling in (sentinel, copy["data"]["password"]):
        assert spelling not in everything
