"""The streams and buckets of an installation. A watcher or a router creates them; other roles may not, and wait."""

from typing import Any

from tidegate.broker.connection import NO_STREAM, Broker, Interrupted, Refused
from tidegate.errors import ConfigurationError

SECOND = 10**9

# A member or lease that is not renewed for this long is dropped by the server.
PRESENCE_SECONDS = 4
# A dead pod's items move on after this long.
ACK_SECONDS = 3


class NoStreams(Interrupted):
    pass


def _bucket(name: str, **settings: Any) -> dict[str, Any]:
    subjects = [f"$KV.{name}.>"]
    return {"name": f"KV_{name}", "subjects": subjects, "max_msgs_per_subject": 1, "discard": "new", **settings}


async def ensure_leases(broker: Broker, create: bool) -> None:
    """In memory, so that roles can still say what is wrong when the disk is full."""
    await _ensure(
        broker, create, _bucket(broker.subjects.leases_bucket, storage="memory", max_age=PRESENCE_SECONDS * SECOND)
    )


async def ensure_streams(broker: Broker, create: bool) -> None:
    """No stream has a limit: those drop current state, so compaction keeps them small instead."""
    names = broker.subjects
    await _ensure(broker, create, _bucket(names.registry_bucket))
    await _ensure(broker, create, {"name": names.events_stream, "subjects": [f"{names.events}>", f"{names.log}>"]})
    await _ensure(broker, create, {"name": names.decisions_stream, "subjects": [f"{names.decisions}>"]})
    # A router derives all work from the other two streams, so this one needs no disk.
    work = {"name": names.work_stream, "subjects": [f"{names.work}>"], "retention": "workqueue", "storage": "memory"}
    await _ensure(broker, create, work)


async def ensure_consumer(broker: Broker, worker: str) -> None:
    stream = broker.subjects.work_stream
    config = {
        "durable_name": worker,
        "filter_subject": f"{broker.subjects.work}{worker}.>",
        "ack_policy": "explicit",
        "ack_wait": ACK_SECONDS * SECOND,
        "max_ack_pending": -1,
        "max_waiting": 1 << 16,
    }
    await broker.api(f"CONSUMER.DURABLE.CREATE.{stream}.{worker}", {"stream_name": stream, "config": config})


async def _ensure(broker: Broker, create: bool, config: dict[str, Any]) -> None:
    try:
        await broker.state(config["name"])
    except Refused as error:
        if error.code != NO_STREAM:
            raise
        if not create:
            raise NoStreams("NATS has no streams yet; start `tidegate watcher` or `tidegate router`") from None
        replicas, version = broker.settings.replicas, broker.client.connected_server_version
        if replicas > 1 and (version.major, version.minor) < (2, 11):
            raise ConfigurationError(
                f"NATS {version.major}.{version.minor} cannot compare and set safely on replicated streams; "
                "upgrade it to 2.11 or later, or use --replicas 1"
            ) from None
        await broker.api(f"STREAM.CREATE.{config['name']}", {"storage": "file", "num_replicas": replicas, **config})
