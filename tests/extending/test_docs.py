"""The pages about extending say what the code does."""

import inspect
import json
import os
import re
import subprocess
import sys
from typing import Any

import msgspec
from jsonschema import Draft202012Validator

import tidegate as sdk
from tests.extending.installation import EXAMPLES, ROOT
from tests.pipeline.support.streams import Streams
from tests.support.objects import is_accepted, network_gateway, network_rule
from tidegate import testing
from tidegate.schemas import control, decisions, events, export, registry, status, subjects, work

DOCS = ROOT / "docs"
SCHEMA = DOCS / "wire-format.schema.json"
RECORDS = [
    *(events.Event, events.KindState, events.Epoch, events.Horizon, work.Item, decisions.Decision),
    *(control.Request, control.Answer, status.RouterStatus),
    *(registry.Registration, registry.Lease, registry.Member, export.Line),
]


def without_raw(record):
    """msgspec cannot describe a default that is raw JSON."""
    raw = [(field.name, Any, None) for field in msgspec.structs.fields(record) if field.type is msgspec.Raw]
    described = {"__doc__": record.__doc__}
    return (
        msgspec.defstruct(record.__name__, raw, bases=(record,), namespace=described, kw_only=True) if raw else record
    )


def generated_schema():
    _, definitions = msgspec.json.schema_components(list(map(without_raw, RECORDS)))
    return {"$schema": Draft202012Validator.META_SCHEMA["$id"], "title": "Tidegate's records", "$defs": definitions}


def test_the_committed_schema_is_that_of_the_types():
    if os.environ.get("TIDEGATE_UPDATE_GOLDEN"):
        SCHEMA.write_text(json.dumps(generated_schema(), indent=2) + "\n")
    Draft202012Validator.check_schema(generated_schema())
    assert json.loads(SCHEMA.read_text()) == json.loads(json.dumps(generated_schema())), "set TIDEGATE_UPDATE_GOLDEN=1"


def test_real_messages_fit_the_record_that_the_page_gives_for_their_subject(tidegate, nats, api, namespace):
    rows = re.findall(r"^\| `(\S+)` \| [^|]+ \| `(\w+)`", (DOCS / "wire-format.md").read_text(), re.MULTILINE)
    records = {re.sub(r"<\w+>", "[^.]+", re.escape(subject)): record for subject, record in rows}
    schema, seen = json.loads(SCHEMA.read_text()), set()

    def validate(record, data):
        Draft202012Validator(schema | {"$ref": f"#/$defs/{record}"}).validate(json.loads(data))
        seen.add(record)

    streams = Streams(nats.url)
    with streams.tap("tidegate.work.>") as heard:
        api.create(network_gateway("edge", namespace))
        api.create(network_rule("web", namespace))
        api.wait_for("NetworkRule", "web", namespace, is_accepted)
        tidegate.wait_until_idle()
        messages = heard()
    for stream in ("TIDEGATE_EVENTS", "TIDEGATE_DECISIONS", "KV_TIDEGATE_REGISTRY", "KV_TIDEGATE_LEASES"):
        messages += streams.stored(stream)
    for message in messages:
        [record] = (record for pattern, record in records.items() if re.fullmatch(pattern, message.subject))
        validate(record, message.data)
    for line in tidegate.run("export", "-").stdout.splitlines():
        validate("Line", line)
    assert seen >= {"Event", "KindState", "Epoch", "Item", "Decision", "Registration", "Line"}


def test_the_subjects_given_as_examples_are_right():
    page, names = (DOCS / "wire-format.md").read_text(), subjects.Subjects("tidegate")
    assert f"`{names.event('NetworkRule.tidegate.dev', 'shop', 'web')}`" in page
    assert f"`{names.event('Node', '', 'edge.example.com')}`" in page


def test_the_reference_has_every_public_name():
    classes = (sdk.Context, sdk.Following, sdk.Change, sdk.Kind, sdk.Resource, sdk.Status, testing.Simulation)
    names = {*sdk.__all__, *testing.__all__, *(name for each in classes for name in dir(each))}
    names |= {name for each in (sdk.worker, sdk.follower) for name in inspect.signature(each).parameters} - {"source"}
    code = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / "sdk.md").read_text()))
    assert {name for name in names if not name.startswith("_")} - set(re.findall(r"\w+", code)) == set()


def test_the_tutorial_passes_as_a_project_of_its_own(tmp_path):
    worker, tests = re.findall(r"```python\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    assert worker == (EXAMPLES / "rule_index.py").read_text()
    (tmp_path / "rule_index.py").write_text(worker)
    (tmp_path / "test_rule_index.py").write_text(tests)
    result = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "2 passed" in result.stdout) == (0, True), result.stdout + result.stderr
