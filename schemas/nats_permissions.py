"""The NATS subjects that each role may use: only the watcher publishes events, and only the router work."""

from collections.abc import Iterable
from typing import Literal

from tidegate.schemas.subjects import Subjects, token

# A person only reads, and asks the router.
Holder = Literal["watcher", "router", "worker", "node", "person"]


def inbox_prefix(user: str) -> str:
    """Each user has its own, so that none can read or answer another's requests."""
    return f"_INBOX.{token(user)}"


def _api(streams: Iterable[str], *calls: str) -> list[str]:
    return [f"$JS.API.{call.format(stream)}" for stream in streams for call in calls]


def permissions(holder: Holder, user: str, prefix: str, workers: Iterable[str] = ()) -> dict[str, object]:
    """As in nats-server's configuration. `workers` names the workers or followers that the holder runs."""
    names = Subjects(prefix)
    events, work, decisions = names.events_stream, names.work_stream, names.decisions_stream
    leases, registry = names.leases_bucket, names.registry_bucket
    buckets = [f"KV_{leases}", f"KV_{registry}"]
    streams = [events, work, decisions, *buckets]
    followed = [events, *buckets, *([decisions] if holder in ("router", "person") else [])]
    publish = _api(streams, "STREAM.INFO.{}") + _api(followed if holder == "node" else streams, "STREAM.MSG.GET.{}")
    publish += _api(
        followed, "CONSUMER.CREATE.{}", "CONSUMER.INFO.{}.*", "CONSUMER.DELETE.{}.*", "CONSUMER.MSG.NEXT.{}.*"
    )
    subscribe = [f"{inbox_prefix(user)}.>"]
    # A person can also run commands in a router's pod.
    if holder in ("person", "router"):
        publish += [names.router_status, names.router_control]
    if holder != "person":
        publish.append(f"$KV.{leases}.member.{holder}.*")
    if holder in ("watcher", "router"):
        publish += [f"$KV.{leases}.lease.{holder}", *_api(streams, "STREAM.CREATE.{}")]
    if holder == "watcher":
        publish += [f"{names.events}>", f"{names.log}>", *_api([events], "STREAM.MSG.DELETE.{}")]
    if holder == "router":
        publish += [f"{names.work}>", f"$KV.{registry}.>", "_INBOX.>", *_api([decisions], "STREAM.MSG.DELETE.{}")]
        publish += _api([work], "CONSUMER.DURABLE.CREATE.{}.*", "CONSUMER.DELETE.{}.*")
        publish += _api([work, decisions], "STREAM.PURGE.{}")
        subscribe += [f"{names.unchanged}*", names.router_status, names.router_control]
    for worker in workers:
        publish.append(f"$KV.{registry}.{worker}.*")
        if holder == "worker":
            publish += [f"$KV.{registry}.{worker}", f"{names.decisions}{worker}.>", f"{names.unchanged}{worker}"]
            publish += [f"$JS.API.CONSUMER.MSG.NEXT.{work}.{worker}", f"$JS.ACK.{work}.{worker}.>"]
            # Newer servers can put a domain and an account first.
            publish.append(f"$JS.ACK.*.*.{work}.{worker}.>")
    return {"publish": {"allow": publish}, "subscribe": {"allow": subscribe}}
