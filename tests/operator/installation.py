"""An installation of the operator on servers of its own, and what a user would do to it and read from it."""

from contextlib import closing, contextmanager
from pathlib import Path

from tests.pipeline.support.accounts import environment_of
from tests.pipeline.support.streams import Streams
from tests.support.audit import WriteLog, audit_flags
from tests.support.objects import condition
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_crds
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.manifests import API_VERSION
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.sandbox.stack import tidegate_crds
from tidegate.schemas import gateway_api

ROOT = Path(__file__).parents[2]

CRD = "CustomResourceDefinition"
NAMESPACE = "tidegate-gateway"
AGENTS = ("DaemonSet", "tidegate-node", NAMESPACE)
CLASS = ("GatewayClass", "tidegate", None)
DEFAULT = ("GatewayAPI", "default", None)
SELECTED = {"tidegate.dev/gateway": "true"}
NODE_SELECTOR = "openshift.io/node-selector"
ADMISSION = "admissionregistration.k8s.io/v1beta1"
MUTATING_POLICIES = ["--feature-gates=MutatingAdmissionPolicy=true", f"--runtime-config={ADMISSION}=true"]


def crd_name(plural):
    return f"{plural}.{gateway_api.GROUP}"


def manifest(kind, name, namespace=None, api_version=API_VERSION, /, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def gateway_class(name, controller="tidegate.dev/gateway-controller"):
    return manifest("GatewayClass", name, None, f"{gateway_api.GROUP}/v1", controllerName=controller)


def gateway(name, namespace=NAMESPACE):
    listeners = [{"name": "web", "protocol": "TCP", "port": 80}]
    return manifest(
        "Gateway", name, namespace, f"{gateway_api.GROUP}/v1", gatewayClassName="tidegate", listeners=listeners
    )


def node(name, labels=SELECTED):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}


def pod_of(daemon_set):
    return daemon_set["spec"]["template"]["spec"]


def says(type, status="True", containing=""):
    def holds(found):
        current = condition(found, type)
        is_current = current.get("observedGeneration") == found["metadata"]["generation"]
        return is_current and current["status"] == status and containing in current["message"]

    return holds


class Installation:
    def __init__(self, cluster, nats, roles):
        self.cluster, self.api, self.nats, self.roles = cluster, cluster.api, nats, roles
        self.writes = WriteLog(cluster.directory)
        self.streams = Streams(nats.url)

    def kubectl(self, *arguments, input=""):
        result = self.cluster.kubectl(*arguments, input=input)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def grant_printed_rbac(self):
        self.kubectl("apply", "--server-side", "-f", "-", input=self.roles.run("rbac", "-n", "default").stdout)

    def account(self, name, namespace="default"):
        return environment_of(self.cluster, name, token=self.api.service_account_token(name, namespace))

    def start(self):
        """Under the accounts that `tidegate rbac` prints."""
        self.grant_printed_rbac()
        self.roles.start("watcher", env=self.account("tidegate-watcher"))
        self.roles.start("router")
        self.roles.start("worker", env=self.account("tidegate-worker"))

    def describe(self, **spec):
        """Creates the GatewayAPI, or replaces its spec."""
        self.api.apply(manifest("GatewayAPI", "default", **spec))

    def install(self, **spec):
        self.describe(**spec)
        return self.wait_until("Available")

    def wait_until(self, *claim):
        return self.api.wait_for(*DEFAULT, says(*claim))

    def repairs(self):
        return self.api.get(*DEFAULT).get("status", {}).get("repairs", [])

    def decisions(self):
        return self.streams.decisions("", "default")

    def settle(self):
        """Waits until a look at the queues finds them empty and no write was made since the look before."""

        def is_quiet():
            before = len(self.writes.since_reset())
            self.roles.wait_until_idle()
            return len(self.writes.since_reset()) == before

        eventually(is_quiet)

    @contextmanager
    def new_repairs(self):
        """Gives a list, which holds the messages of the repairs made in the block once that has ended."""
        before, messages = self.repairs(), []
        yield messages
        self.settle()
        messages += [repair["message"] for repair in self.repairs() if repair not in before]


@contextmanager
def open_installation(source):
    """No role has been started. With no source of CRDs, the operator installs stand-ins."""
    with (
        scratch_directory() as directory,
        closing(NatsServer(directory)) as nats,
        Cluster(
            directory, crds=tidegate_crds(), apiserver_flags=[*audit_flags(directory), *MUTATING_POLICIES]
        ) as cluster,
        Roles(directory / "roles", cluster.tidegate_kubeconfig, nats.url) as roles,
    ):
        nats.start()
        roles.configure(resync=0, gateway_api_crds=gateway_crds.for_roles(source, directory))
        yield Installation(cluster, nats, roles)
