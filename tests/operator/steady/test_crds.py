import pytest

from tests.operator.installation import CRD, DEFAULT, crd_name
from tidegate.schemas.gateway_api import BUNDLE_VERSION, CHANNEL, GROUP

pytestmark = pytest.mark.skipif("not config.getoption('--gateway-api-crds')", reason="needs the real CRDs")

ROUTES = (CRD, crd_name("udproutes"), None)


def columns(crd):
    return crd["spec"]["versions"][0].get("additionalPrinterColumns")


def drop_columns(api, **annotations):
    crd = api.get(*ROUTES)
    del crd["spec"]["versions"][0]["additionalPrinterColumns"]
    api.patch(*ROUTES, {"metadata": {"annotations": annotations}, "spec": {"versions": crd["spec"]["versions"]}})


def test_only_crds_are_taken_from_the_source(api):
    assert sum(crd["spec"]["group"] == GROUP for crd in api.list(CRD)) == 10
    assert api.list("ValidatingAdmissionPolicy") == []


def test_a_changed_crd_is_restored_only_in_reconcile_mode(installation, api):
    original = api.get(*ROUTES)
    drop_columns(api)
    installation.settle()
    assert not columns(api.get(*ROUTES))

    installation.install(crdManagement="Reconcile")
    installation.settle()
    assert api.get(*ROUTES)["spec"] == original["spec"]
    assert {each.name for each in installation.writes.since_reset(resource="customresourcedefinitions")} == {ROUTES[1]}
    with installation.new_repairs() as repairs:
        drop_columns(api)
        api.wait_for(*ROUTES, columns)
    assert repairs == [f"restoring spec.versions.0.additionalPrinterColumns of {CRD} {ROUTES[1]}"]


def test_a_newer_or_experimental_crd_is_listed_and_never_replaced(installation, api):
    ours = {key: api.get(*ROUTES)["metadata"]["annotations"][key] for key in (BUNDLE_VERSION, CHANNEL)}
    installation.install(crdManagement="Reconcile")
    for theirs in ({BUNDLE_VERSION: "v1.10.0"}, {CHANNEL: "experimental"}):
        drop_columns(api, **theirs)
        api.wait_for(*DEFAULT, lambda found: found["status"].get("unmanagedCRDs") == [ROUTES[1]])
        assert not columns(api.get(*ROUTES))

        api.patch(*ROUTES, {"metadata": {"annotations": ours | {BUNDLE_VERSION: "v1.5.0"}}})
        api.wait_for(*ROUTES, lambda crd: columns(crd) and crd["metadata"]["annotations"].items() >= ours.items())
        api.wait_for(*DEFAULT, lambda found: "unmanagedCRDs" not in found["status"])


def test_an_unknown_crd_of_the_group_is_listed(api):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "Pigeon", "plural": "pigeons"}
    api.create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": CRD,
            "metadata": {"name": crd_name("pigeons"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {"group": GROUP, "names": names, "scope": "Cluster", "versions": [version]},
        }
    )
    api.wait_for(*DEFAULT, lambda found: found["status"].get("unmanagedCRDs") == [crd_name("pigeons")])
    api.delete(CRD, crd_name("pigeons"))
    api.wait_for(*DEFAULT, lambda found: "unmanagedCRDs" not in found["status"])
