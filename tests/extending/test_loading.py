"""Naming workers, and what a newcomer gets wrong in a worker file."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.extending.installation import EXAMPLES
from tidegate import Kind
from tidegate.errors import ConfigurationError
from tidegate.runtime.loading import load

GOOD = """import tidegate

class Widget(tidegate.Resource, frozen=True):
    KIND = tidegate.Kind("example.com/v1", "Widget")

@tidegate.worker(Widget, defines=[Widget])
def count(widget, ctx):
    pass
"""
DECORATOR = "@tidegate.worker(Widget, defines=[Widget])"


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "tidegate", *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("KIND =", "kind =", 'line 6: Widget needs KIND = tidegate.Kind("group/version", "Widget")'),
        ("KIND =", "KIND: tidegate.Kind =", "with no annotation"),
        ("(tidegate.Resource, frozen=True)", "", "Widget is not a kind; pass a subclass of tidegate.Resource"),
        ("ctx):", "ctx)", "SyntaxError: expected ':' (mine.py, line 7)"),
        ("import tidegate", "import tidegate, absent", "line 1: ModuleNotFoundError: No module named 'absent'"),
        (DECORATOR, "", "has no worker; decorate a function with @tidegate.worker(...)"),
        (DECORATOR, "@tidegate.worker", "line 6: count is not a kind"),
        ("(Widget,", "('Widget',", "'Widget' is not a kind"),
        ("defines=[Widget]", "reads=Widget", "kinds are declared in lists; write [Widget]"),
        ("defines=[Widget]", "defines=Widget", "kinds are declared in lists; write [Widget]"),
        ("defines=[Widget]", "defines=[Widget.KIND]", "defines= takes subclasses of tidegate.Resource"),
        ("widget, ctx", "widget", "count must take (object, ctx)"),
        (f"{DECORATOR}\ndef count(widget, ctx)", "@tidegate.follower()\ndef count(following)", "`async def`"),
    ],
)
def test_a_mistake_is_explained_in_one_line(tmp_path, right, wrong, message):
    (tmp_path / "mine.py").write_text(GOOD.replace(right, wrong))
    with pytest.raises(ConfigurationError) as raised:
        load([str(tmp_path / "mine.py")])
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_command_prints_that_line_and_nothing_else(tmp_path):
    (tmp_path / "mine.py").write_text("def broken(:\n")
    result = command("rbac", "mine.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("tidegate: cannot load mine.py: SyntaxError")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "content",
    [GOOD.replace("\n", "\r\n").encode("utf-8-sig"), GOOD.replace(", frozen=True", "").encode()],
    ids=["saved on Windows", "without frozen"],
)
def test_harmless_differences_change_nothing(tmp_path, content):
    (tmp_path / "mine.py").write_bytes(content)
    [worker] = load([str(tmp_path / "mine.py")])
    assert (worker.name, worker.kind.plural, worker.source.__struct_config__.frozen) == ("count", "widgets", True)


def test_a_file_in_utf_16_is_told_to_be_utf_8(tmp_path):
    (tmp_path / "mine.py").write_bytes(GOOD.encode("utf-16"))
    with pytest.raises(ConfigurationError, match="save it as UTF-8"):
        load([str(tmp_path / "mine.py")])


@pytest.mark.parametrize(
    ("name", "plural"),
    [("Widget", "widgets"), ("Policy", "policies"), ("Gateway", "gateways"), ("Class", "classes"), ("Mesh", "meshes")],
)
def test_a_regular_plural_is_derived(name, plural):
    assert Kind("example.com/v1", name) == Kind("example.com/v1", name, plural)


def test_an_installed_package_offers_workers_by_entry_point(tmp_path):
    (tmp_path / "acme.py").write_text((EXAMPLES / "shared_config.py").read_text())
    info = tmp_path / "acme-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tidegate.workers]\nacme-all = acme\nacme-one = acme:shared_config\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    for name in ("acme-all", "acme-one", "acme:shared_config"):
        assert yaml.safe_load(command("crds", name, env=environment).stdout)["spec"]["names"]["kind"] == "SharedConfig"
    assert "did you mean acme-all?" in command("crds", "acme-al", env=environment).stderr
