"""Counts objects of a kind that an aggregated API serves."""

import tidegate
from tidegate.schemas.resources import NetworkGatewayIntent

METER = tidegate.Kind("meters.example.com/v1", "Meter", "meters")


@tidegate.worker(NetworkGatewayIntent, name="metered", reads=[METER])
def count_meters(gateway, ctx):
    ctx.annotate("example.com/saw", str(len(ctx.list(METER, namespace=gateway.namespace))))
