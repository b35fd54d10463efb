"""The reconcilers of GatewayClasses and LoadBalancerConfigurations: validity, and finalizers while in use."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GATEWAY_EXISTS, GatewayClass, GatewayClassIntent, GatewayIntent
from tidegate.schemas.resources import LoadBalancerConfiguration
from tidegate.workers.gateway import parameters

FEATURES = (
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayPort8080",
    "GatewayStaticAddresses",
    "ReferenceGrant",
    "TCPRoute",
    "UDPRoute",
)


def _reference(path: str) -> list[str]:
    return [f"{path}.{field}" for field in ("group", "kind", "name")]


GATEWAYS_OF_CLASS = tidegate.Index(GatewayIntent, "spec.gatewayClassName")
REFERRERS = (
    tidegate.Index(GatewayClassIntent, *_reference("spec.parametersRef"), "spec.parametersRef.namespace"),
    tidegate.Index(GatewayIntent, *_reference("spec.infrastructure.parametersRef"), "metadata.namespace"),
)


@tidegate.worker(
    GatewayClass,
    reads=[LoadBalancerConfiguration],
    optional=[GatewayClass, GatewayIntent],
    indexes=[GATEWAYS_OF_CLASS],
    finalizer=GATEWAY_EXISTS,
)
def classes(gateway_class: GatewayClass, ctx: tidegate.Context) -> None:
    if gateway_class.spec.controller_name != names.CONTROLLER:
        # That finalizer is the standard one, so here it is the other controller's.
        if GATEWAY_EXISTS in gateway_class.metadata.finalizers:
            ctx.hold()
        return
    if ctx.exists(GATEWAYS_OF_CLASS, gateway_class.name):
        ctx.hold()
    ctx.status(supported_features=[{"name": feature} for feature in FEATURES])
    try:
        ctx.annotate(names.PROCESSED, parameters.revision(parameters.resolve(gateway_class.spec.parameters_ref, ctx)))
        ctx.condition(names.ACCEPTED, True, names.ACCEPTED, "Tidegate serves this class")
    except parameters.InvalidParameters as error:
        ctx.annotate(names.PROCESSED, None)
        ctx.condition(names.ACCEPTED, False, names.INVALID_PARAMETERS, str(error))


@tidegate.worker(LoadBalancerConfiguration, optional=[GatewayClassIntent, GatewayIntent], indexes=REFERRERS)
def configurations(configuration: LoadBalancerConfiguration, ctx: tidegate.Context) -> None:
    kind = configuration.KIND
    if any(
        ctx.exists(index, kind.group, kind.name, configuration.name, configuration.namespace) for index in REFERRERS
    ):
        ctx.hold()
    if problem := next(parameters.problems(configuration.spec), None):
        ctx.condition(names.ACCEPTED, False, names.INVALID_PARAMETERS, problem)
    else:
        ctx.condition(names.ACCEPTED, True, names.ACCEPTED)
