"""The one object that describes an installation."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from tidegate.schemas import names
from tidegate.schemas.crds import validation
from tidegate.schemas.kinds import Column, Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import API_VERSION, condition_columns, doc
from tidegate.schemas.resources.nodes import Repair

NAME = "default"

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
ObjectName = Annotated[str, Meta(max_length=253, pattern=rf"^{_LABEL}(\.{_LABEL})*$")]
NamespaceName = Annotated[str, Meta(max_length=63, pattern=f"^{_LABEL}$")]


class ClassParameters(Model, frozen=True):
    """A LoadBalancerConfiguration."""

    name: Annotated[ObjectName, doc("Its name.")]
    namespace: Annotated[NamespaceName | None, doc("Its namespace; by default, that of the gateway nodes.")] = None
    group: Annotated[str, doc("Its API group.")] = names.GROUP
    kind: Annotated[str, doc("Its kind.")] = "LoadBalancerConfiguration"


class WantedClass(Model, frozen=True):
    """A GatewayClass to create and own."""

    name: Annotated[ObjectName, doc("Its name.")]
    parameters_ref: Annotated[ClassParameters | None, doc("Its configuration.")] = None


class WantedNamespace(Model, frozen=True):
    """The gateway nodes' namespace. It is never deleted, since pools and Secrets live there."""

    name: Annotated[NamespaceName, doc("Its name.")] = names.DEFAULT_POOL_NAMESPACE
    labels: Annotated[dict[str, str], doc("Labels that must stay on it.")] = {}
    annotations: Annotated[dict[str, str], doc("Annotations that must stay on it. An empty value counts.")] = {}


class SecretName(Model, frozen=True):
    """A Secret in the gateway nodes' namespace."""

    name: Annotated[ObjectName, doc("Its name.")]


class NodeAgent(Model, frozen=True):
    """The DaemonSet that runs `tidegate node` and BIRD."""

    image: Annotated[str | None, doc("Defaults to the operator's --image.")] = None
    image_pull_secrets: Annotated[tuple[SecretName, ...], doc("As in a Pod.")] = ()
    node_selector: Annotated[
        dict[str, str] | None, doc("The Nodes that are gateways; by default, those with tidegate.dev/gateway=true.")
    ] = None
    tolerations: Annotated[tuple[dict[str, Any], ...], doc("As in a Pod.")] = ()
    resources: Annotated[dict[str, Any] | None, doc("Of the agent's container, as in a Pod.")] = None
    metrics_port: Annotated[
        Annotated[int, Meta(ge=1, le=65535)] | None,
        doc("A port of each node's own address for metrics and probes. By default the agent opens none."),
    ] = None
    service_account_name: Annotated[ObjectName | None, doc("By default the operator keeps one, tidegate-node.")] = None
    nats_url: Annotated[str | None, doc("Defaults to the operator's own.")] = field(default=None, name="natsURL")
    credentials_secret: Annotated[
        ObjectName | None, doc("A Secret for NATS, with any of user, password, creds, ca.crt, tls.crt and tls.key.")
    ] = None


class GatewayAPISpec(Model, frozen=True):
    crd_management: Annotated[
        Literal["PreferExisting", "Reconcile"],
        doc("PreferExisting creates missing Gateway API CRDs. Reconcile also restores changed ones."),
    ] = "PreferExisting"
    gateway_classes: Annotated[
        tuple[WantedClass, ...],
        Meta(max_length=32),
        validation("self.all(a, self.exists_one(b, a.name == b.name))", "each class needs a name of its own"),
        doc("The classes to create and own."),
    ] = (WantedClass("tidegate"),)
    namespace: Annotated[WantedNamespace, doc("Where the gateway nodes live.")] = WantedNamespace()
    node_agent: Annotated[NodeAgent, doc("How the gateway nodes run.")] = NodeAgent()
    release_finalizers: Annotated[
        tuple[str, ...], doc("Other parties' finalizers that may be removed from a class that is stuck in Terminating.")
    ] = ()


class WorkerEntry(Model, frozen=True):
    """A worker that the installation depends on."""

    name: Annotated[str, doc("The worker.")]
    state: Annotated[str, doc("Running; Waiting, for a CRD; Error, if a kind cannot be read; or Stopped.")]
    message: Annotated[str, doc("What is missing.")] = ""


class ObjectRepair(Repair, frozen=True):
    """Something that was found changed or stuck, and put right."""

    object: Annotated[str, doc("Its kind and name.")] = ""
    revision: Annotated[str, doc("Which state of it, so that one repair is recorded once.")] = ""
    blocking_gateways: Annotated[int | None, doc("For a stuck class: how many Gateways held it.")] = None


class KeptObject(Model, frozen=True):
    """What the operator last wanted of an object, by which it tells drift from a change of its own."""

    part: Annotated[str, doc("The condition that covers it.")]
    object: Annotated[str, doc("Its kind and name.")]
    uid: Annotated[str | None, doc("Its UID, once it has been seen.")] = None
    digest: Annotated[str | None, doc("Of what was wanted.")] = None
    written_generation: Annotated[int | None, doc("While it differs: the generation that the last write gave.")] = None


class GatewayAPIStatus(Status, frozen=True):
    workers: Annotated[tuple[WorkerEntry, ...], doc("The state of each worker.")] = ()
    unmanaged_crds: Annotated[tuple[str, ...], doc("CRDs of Gateway API's group that it does not manage.")] = field(
        default=(), name="unmanagedCRDs"
    )
    repairs: Annotated[tuple[ObjectRepair, ...], doc("The last few repairs, the newest last.")] = ()
    kept: Annotated[tuple[KeptObject, ...], doc("The objects that it restores.")] = ()


class GatewayAPIIntent(Resource, frozen=True):
    """A GatewayAPI without its status."""

    KIND = Kind(API_VERSION, "GatewayAPI", "gatewayapis", namespaced=False)
    ONLY_NAME = NAME

    spec: Annotated[GatewayAPISpec, doc("What to install. Every field is optional.")] = GatewayAPISpec()


class GatewayAPI(GatewayAPIIntent, frozen=True):
    """Describes the installation. There is one, named default."""

    COLUMNS = (
        *condition_columns(names.AVAILABLE),
        *(condition_columns(type)[0] for type in (names.PROGRESSING, names.DEGRADED)),
        Column("Message", '.status.conditions[?(@.type=="Available")].message', wide=True),
    )

    status: Annotated[GatewayAPIStatus, doc("Whether it works, and what it has repaired.")] = GatewayAPIStatus()
