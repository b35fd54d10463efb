"""A token that lapses is replaced, whether a pod's volume or a plugin supplies it."""

import json
import shutil

import pytest
import yaml

from tests.pipeline.support.accounts import allow_everything, create_account
from tests.support.lab import require_namespaces
from tests.support.objects import is_accepted, is_parked, network_gateway, network_rule
from tests.support.tokens import has_lapsed
from tests.support.waiting import eventually

pytestmark = pytest.mark.private_cluster

# A private /run, in which the directory given first is the pod's account.
AS_A_POD = """
mount -t tmpfs tmpfs /run
mkdir -p /run/secrets/kubernetes.io
ln -s "$0" /run/secrets/kubernetes.io/serviceaccount
exec "$@"
"""


def test_a_pods_rotated_token_and_a_plugins_next_one_are_picked_up(tidegate, cluster, api, namespace, proxy, tmp_path):
    require_namespaces()
    old, new = create_account(api, "old"), create_account(api, "new")
    allow_everything(api, "old")
    allow_everything(api, "new")
    link, answer = proxy(cluster.apiserver.port), tmp_path / "answer.json"
    version = "client.authentication.k8s.io/v1"

    def issue(token, expires):
        (tmp_path / "token").write_text(token)
        status = {"token": token, "expirationTimestamp": expires}
        answer.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    issue(old, "2001-01-01T00:00:00Z")
    path = cluster.apiserver.write_kubeconfig(tmp_path / "plugin", url=f"https://{link.address}")
    config = yaml.safe_load(path.read_text())
    config["users"][0]["user"] = {"exec": {"apiVersion": version, "command": "cat", "args": [str(answer)]}}
    path.write_text(json.dumps(config))
    tidegate.start("router")
    worker = tidegate.start("worker", "rules", "--kubeconfig", path)

    shutil.copy(cluster.apiserver.certificate, tmp_path / "ca.crt")
    private = ("unshare", "--user", "--map-root-user", "--mount")
    tidegate.program = (*private, "sh", "-ec", AS_A_POD, tmp_path, *tidegate.program)
    service = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(link.port), "KUBECONFIG": ""}
    tidegate.start("watcher", env=service)
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_parked)

    # The plugin fails at first, as one does whose own login has expired.
    (tmp_path / "token").write_text(new)
    answer.unlink()
    api.delete("ServiceAccount", "old", "default")
    eventually(lambda: has_lapsed(cluster, old), interval=0.5)
    link.disconnect()  # an open watch is not authenticated again
    api.create(network_gateway("edge", namespace))
    eventually(lambda: "cannot use the kubeconfig" in worker.log())

    issue(new, "2999-01-01T00:00:00Z")
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    for line in worker.log().splitlines():
        assert json.loads(line)["level"]
        assert old not in line
