from xml.etree import ElementTree

import msgspec
from click.testing import CliRunner

from bench.__main__ import bench
from bench.figures import Beside, Figure, percentile
from bench.report import rows
from bench.results import Result


def verdicts(figure):
    return [row[-1] for row in rows([figure])]


def test_a_target_bounds_the_ratio_of_medians():
    beside = [
        Beside("a", [4], at_most=0.5),
        Beside("b", [3], at_most=0.5),
        Beside("c", [3], at_least=1),
        Beside("d", [1]),
    ]
    assert verdicts(Figure("", "s", [1, 2, 90], beside)) == ["met", "missed", "missed", ""]


def test_one_of_two_alternative_targets_is_enough():
    beside = [Beside("a", [1], at_most=0.5), Beside("b", [1], at_most=1.3)]
    assert verdicts(Figure("", "s", [1], beside, either=True)) == ["not needed", "met"]
    assert verdicts(Figure("", "s", [2], beside, either=True)) == ["missed", "missed"]


def test_zero_is_a_limit():
    assert [verdicts(Figure("", "", [writes], limit=0)) for writes in (0, 1)] == [["met"], ["missed"]]


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(1, 201), 99), percentile([3, 1, 2], 99), percentile([3, 1, 2], 50)] == [198, 3, 2]


def test_the_report_is_written_from_whatever_is_saved(tmp_path):
    arguments = [f"--results={tmp_path}", "report"]
    assert "run a benchmark first" in CliRunner().invoke(bench, arguments).output
    figure = Figure("This & that", "s", [0.01, 0.02, 0.03], [Beside("a peer", [0.08], at_most=0.5)])
    result = Result("Title", "./dev bench some", "2000-01-01", "2 cores", 0, {"NATS": "2.9.10"}, [figure])
    (tmp_path / "some.json").write_bytes(msgspec.json.encode(result))

    assert CliRunner().invoke(bench, arguments).exit_code == 0
    markdown = (tmp_path / "report.md").read_text("utf-8")
    assert "| This & that | 3 | 20 ms (10\N{EN DASH}30) | a peer | 80 ms | 0.25 | ≤ 0.5 | met |" in markdown
    assert "| NATS | 2.9.10 |" in markdown
    assert {"This & that", "4, met"} <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
