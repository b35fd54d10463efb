import subprocess
import sys
from pathlib import Path

import pytest

from tests.inspection.history import json_lines
from tidegate.errors import TidegateError
from tidegate.inspection.export import FileHistory
from tidegate.inspection.why import explain

FORMAT_1 = Path(__file__).parent / "exports" / "format-1.jsonl"
LINES = FORMAT_1.read_bytes().splitlines(keepends=True)


def explained(path):
    with FileHistory(path) as history:
        return explain(history, "NetworkRule.tidegate.dev", "a/web", 5)


def test_an_export_is_private_json_lines_between_a_header_and_an_end(export):
    header, *middle, end = json_lines(export.read_text())
    assert (header["type"], header["format"]) == ("export", 1)
    assert {line["type"] for line in middle} == {"worker", "epoch", "state", "event", "decision"}
    assert end == {"type": "end", "lines": len(middle) + 1}
    assert export.stat().st_mode & 0o077 == 0


def test_an_export_that_cannot_be_written_is_named(command, tmp_path):
    assert "cannot write" in command("export", tmp_path / "absent" / "export.jsonl", fails=True)


def test_an_export_of_format_1_still_opens():
    explanation = explained(FORMAT_1)
    causes = [explanation.cause(explanation.decisions[each]) for each in explanation.timeline]
    assert [(cause.key, cause.what) for cause in causes] == [("a/web", "created"), ("a/edge", "created")]


def test_what_the_locale_cannot_show_is_escaped():
    command = [sys.executable, "-m", "tidegate", "events", "nr", "--diff", "--file", FORMAT_1]
    result = subprocess.run(command, env={"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True)
    assert rb"False NoGatewayNodes \u2192 True" in result.stdout


@pytest.mark.parametrize(
    "content",
    [
        b"".join(LINES).replace(b"\n", b"\r\n"),
        b"\n" + b" \n".join(LINES) + b"\n\n",
        b"\xef\xbb\xbf" + b"".join(LINES).rstrip(),
    ],
    ids=["CRLF", "blank lines", "a byte order mark and no last newline"],
)
def test_how_an_editor_saved_it_changes_nothing(tmp_path, content):
    (tmp_path / "saved").write_bytes(content)
    assert explained(tmp_path / "saved") == explained(FORMAT_1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "is empty"),
        (LINES[:5], "cut off after line 5"),
        ([*LINES[:5], LINES[5][:40]], "line 6: the export is cut off here"),
        ([*LINES[:5], b"oops\n", *LINES[5:]], "line 6: "),
        ([*LINES[:5], *LINES[6:]], f"had {len(LINES) - 1} lines before this one, but the file has {len(LINES) - 2}"),
        ([LINES[0].replace(b'"format":1', b'"format":2'), *LINES[1:]], "has format 2, but this Tidegate reads 1"),
        (LINES[1:], "line 1: this is not the header of an export"),
        (LINES * 2, "more after the export's end"),
    ],
    ids=["empty", "cut at a line", "cut in a line", "garbled", "a line lost", "newer", "no header", "two"],
)
def test_a_damaged_or_newer_export_names_the_line_or_the_version(tmp_path, lines, message):
    (tmp_path / "damaged").write_bytes(b"".join(lines))
    with pytest.raises(TidegateError, match=message):
        explained(tmp_path / "damaged")
