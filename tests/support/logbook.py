"""A log in memory, for logic that needs no servers."""

import json

from tidegate.schemas.events import Epoch, Event, KindState


class Logbook:
    """Plays the API server and the watcher: each change to `objects` is appended to `records`."""

    def __init__(self, kinds):
        self.objects = {}
        self.records = [Epoch(id="first")]
        self._shaped = {}
        for kind in kinds:
            self.set_state(kind, "synced")

    def set_state(self, kind, state):
        since = len(self.records) + 1
        self.records.append(
            KindState(kind=kind.id, state=state, api_version=kind.api_version, listed="first", since=since)
        )

    def put(self, kind, namespace, name, created="2030-01-01T00:00:00Z", metadata=None, **fields):
        old = self.objects.get((kind.id, namespace, name))
        sequence = len(self.records) + 1
        identity = {"name": name, "namespace": namespace, "uid": f"uid-{sequence}", "creationTimestamp": created}
        body = (old or {"apiVersion": kind.api_version, "kind": kind.name, "metadata": identity}) | fields
        body["metadata"] = body["metadata"] | (metadata or {}) | {"resourceVersion": str(sequence)}
        self.objects[kind.id, namespace, name] = body
        if old is None or metadata or set(fields) != {"status"}:
            self._shaped[kind.id, namespace, name] = sequence
        self._append(kind, namespace, name, body)
        return body

    def delete(self, kind, namespace, name):
        if self.objects.pop((kind.id, namespace, name), None):
            self._append(kind, namespace, name, None)

    def _append(self, kind, namespace, name, body):
        metadata = body["metadata"] if body else {}
        event = Event(
            epoch="first",
            kind=kind.id,
            namespace=namespace,
            name=name,
            resource_version=metadata.get("resourceVersion", ""),
            created=metadata.get("creationTimestamp", ""),
            changed=(),
            shaped=self._shaped[kind.id, namespace, name],
            deleted=body is None,
        )
        self.records.append((event, json.dumps(body).encode()))

    def advance(self, view, to=None):
        while view.sequence < (len(self.records) if to is None else min(to, len(self.records))):
            self._apply(view, view.sequence + 1)
        return view

    def load(self, view):
        """As a starting reader does: the last record of each subject, and nothing of what has been deleted."""
        last = {}
        for sequence, record in enumerate(self.records, 1):
            if isinstance(record, tuple):
                subject = (record[0].kind, record[0].namespace, record[0].name)
                last[subject] = None if record[0].deleted else sequence
            else:
                last[getattr(record, "kind", "epoch")] = sequence
        for sequence in sorted(filter(None, last.values())):
            self._apply(view, sequence)
        view.sequence = len(self.records)
        return view

    def _apply(self, view, sequence):
        record, view.sequence = self.records[sequence - 1], sequence
        if isinstance(record, Epoch):
            view.apply_epoch(record)
        elif isinstance(record, KindState):
            view.apply_state(record)
        elif view.wants(record[0].kind):
            view.apply_event(*record, time=sequence)
