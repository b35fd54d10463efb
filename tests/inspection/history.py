"""What the tests know about the shared history."""

import json
from pathlib import Path

WORKERS = Path(__file__).with_name("sample_workers.py")
HOSTILE = '</td></title></svg><script>alert(1)</script><img src="x"> [bold] \x1b[2J\u202e'


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def decisions(export, worker, name):
    lines = (line for line in json_lines(export.read_text()) if line["type"] == "decision")
    return [line for line in lines if (line["record"]["worker"], line["record"]["name"]) == (worker, name)]


def changed_workers(directory, old, new):
    source = WORKERS.read_text()
    assert old in source
    path = directory / "changed.py"
    path.write_text(source.replace(old, new))
    return path
