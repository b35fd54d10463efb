"""The package, installed outside the checkout with no extras.

No index is used: the new environment borrows from this one exactly the dependencies that the package declares, so an
import of anything else fails as it would for a user.
"""

import importlib.metadata
import subprocess
import sys
import venv
import zipfile

import pytest
import yaml
from packaging.requirements import Requirement

from tests.support.objects import is_accepted, network_gateway, network_rule

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys, tidegate
assert tidegate.__file__.startswith(sys.prefix), tidegate.__file__
for module in pkgutil.walk_packages(tidegate.__path__, "tidegate."):
    if not module.name.endswith(("__main__", "testing.plugin")):
        importlib.import_module(module.name)
"""


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_through_sdist(checkout, output):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", output, checkout)


def build_from_git(checkout, output):
    if not (checkout / ".git").exists():
        pytest.skip("not a git checkout")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", output, f"git+{checkout.as_uri()}")


def borrow_dependencies(distribution, site_packages, extras=()):
    for requirement in map(Requirement, distribution.requires or ()):
        if requirement.marker and not any(requirement.marker.evaluate({"extra": each}) for each in ("", *extras)):
            continue
        dependency = importlib.metadata.distribution(requirement.name)
        assert requirement.specifier.contains(dependency.version, prereleases=True), requirement
        names = {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}
        missing = [name for name in names if not (site_packages / name).exists()]
        for name in missing:
            (site_packages / name).symlink_to(dependency.locate_file(name))
        if missing:
            borrow_dependencies(dependency, site_packages, requirement.extras)


@pytest.fixture(scope="module", params=[build_through_sdist, build_from_git], ids=["sdist", "git"])
def wheel(request, pytestconfig, tmp_path_factory):
    output = tmp_path_factory.mktemp("dist")
    request.param(pytestconfig.rootpath, output)
    [wheel] = output.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The new environment's `bin` directory."""
    root = tmp_path_factory.mktemp("venv")
    venv.create(root, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", root / "bin" / "python", "install", "--no-index", "--no-deps", wheel)
    [metadata] = root.glob("lib/*/site-packages/tidegate-*.dist-info")
    borrow_dependencies(importlib.metadata.Distribution.at(metadata), metadata.parent)
    return root / "bin"


def test_the_wheel_has_one_top_level_name_with_every_role_in_it(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = archive.namelist()
    assert {file.split("/")[0] for file in files if ".dist-info/" not in file} == {"tidegate"}
    assert {f"tidegate/{folder}/__init__.py" for folder in ("schemas", "watcher", "router", "workers")} <= set(files)
    assert "tidegate/py.typed" in files


def test_every_module_imports_with_no_extras(installed):
    assert run(installed / "python", "-I", "-c", IMPORT_EVERYTHING) == ""


@pytest.mark.parametrize(("command", "kind"), [("crds", "CustomResourceDefinition"), ("rbac", "ClusterRole")])
def test_the_installed_command_prints_manifests(installed, command, kind):
    assert kind in {manifest["kind"] for manifest in yaml.safe_load_all(run(installed / "tidegate", command))}


@pytest.mark.parametrize("roles", [("watcher", "router", "worker"), ("run",)], ids="+".join)
def test_the_installed_command_gets_a_rule_accepted(installed, roles, tidegate, api, namespace):
    tidegate.program = [installed / "tidegate"]
    for role in roles:
        tidegate.start(role)
    tidegate.wait_until_healthy()
    api.create(network_rule("web", namespace))
    api.create(network_gateway("node-1", namespace))
    assert api.wait_for("NetworkRule", "web", namespace, is_accepted)["status"]["primaryNode"] == "node-1"
