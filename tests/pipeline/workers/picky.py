"""Two workers whose type for a rule is stricter than its CRD: one reconciles rules, the other counts them."""

from typing import Annotated

from msgspec import Meta

import tidegate
from tidegate.schemas.resources import NetworkGatewayIntent, NetworkRule


class LowPort(tidegate.Model, frozen=True):
    port: Annotated[int, Meta(lt=1024)]


class LowRule(tidegate.Resource, frozen=True):
    KIND = NetworkRule.KIND
    spec: LowPort


@tidegate.worker(LowRule, name="picky")
def note_port(rule, ctx):
    ctx.annotate("example.com/saw", str(rule.spec.port))


@tidegate.worker(NetworkGatewayIntent, name="counter", reads=[LowRule])
def count_rules(gateway, ctx):
    ctx.annotate("example.com/saw", str(len(ctx.list(LowRule, namespace=gateway.namespace))))
