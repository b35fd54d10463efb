import json

import pytest
import yaml

from tests.support.web import serve
from tidegate.schemas import gateway_api
from tidegate.schemas.crds import crd, stand_in
from tidegate.schemas.resources import NetworkRule
from tidegate.workers.operator import crds, source

CRDS = json.loads(json.dumps([stand_in(gateway_api.GatewayClass), stand_in(gateway_api.Gateway)]))
TEXT = yaml.safe_dump_all(CRDS)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"# a comment\n---\n{TEXT}---\n{TEXT}---\n".encode(),
        yaml.safe_dump_all(
            [{"kind": "Namespace"}, "text", json.loads(json.dumps(crd(NetworkRule))), *CRDS[::-1]]
        ).encode(),
        json.dumps({"kind": "List", "items": CRDS}, indent="\t").encode(),
    ],
    ids=["plain", "notepad", "powershell", "twice", "among others", "json list"],
)
def test_a_file_gives_only_gateway_apis_crds_in_order(tmp_path, content):
    (tmp_path / "crds.yaml").write_bytes(content)
    assert source.read(str(tmp_path / "crds.yaml")) == CRDS


def test_a_directory_gives_its_manifests_and_nothing_hidden(tmp_path):
    (tmp_path / "a.YML").write_text(yaml.safe_dump(CRDS[1]))
    (tmp_path / "b.json").write_text(json.dumps(CRDS[0]))
    for name in ("README.md", "._a.yaml"):
        (tmp_path / name).write_text("{ not YAML")
    assert source.read(str(tmp_path)) == CRDS


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "No such file"),
        ("", "has no CustomResourceDefinition"),
        ("<html>Sign in</html>", "has no CustomResourceDefinition"),
        ("a: [", "line 2"),
        (f"{TEXT}---\n{TEXT.replace('served: true', 'served: false')}", "defined twice"),
    ],
    ids=["absent", "empty", "html", "broken", "contradictory"],
)
def test_a_bad_source_is_named_in_one_line(tmp_path, content, complaint):
    path = tmp_path / "crds.yaml"
    if content is not None:
        path.write_text(content)
    with pytest.raises(source.SourceError, match=complaint) as error:
        source.read(str(path))
    assert str(path) in str(error.value)
    assert "\n" not in str(error.value)


def test_a_servers_refusal_is_named():
    with serve(b"", status=404) as server, pytest.raises(source.SourceError, match=f"{server.url}.*404"):
        source.read(server.url)


def test_only_the_release_is_held_to_the_digest(monkeypatch):
    with serve(TEXT.encode()) as server:
        assert source.read(server.url) == CRDS
        monkeypatch.setattr(source, "RELEASE", server.url)
        with pytest.raises(source.SourceError, match="digest differs"):
            source.read(server.url)


@pytest.mark.skipif("not config.getoption('--gateway-api-crds')", reason="needs the real CRDs")
def test_the_pinned_digest_is_that_of_the_real_crds(monkeypatch, pytestconfig):
    with serve(
        json.dumps({"items": source.read(pytestconfig.getoption("--gateway-api-crds"))[::-1]}).encode()
    ) as server:
        monkeypatch.setattr(source, "RELEASE", server.url)
        assert {each["metadata"]["name"] for each in source.read(server.url)} == crds.MANAGED
