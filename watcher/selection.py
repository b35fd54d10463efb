"""Which version of each kind to watch, when workers' declarations differ. The log has room for one."""

from collections.abc import Collection, Iterable, Mapping

import msgspec

from tidegate.schemas.kinds import Kind
from tidegate.schemas.registry import Registration


def choose(
    registrations: Iterable[Registration],
    live: Collection[str],
    discovered: Mapping[str, Kind],
    not_found: Mapping[Kind, float],
) -> dict[str, Kind]:
    """A declaration that the cluster serves wins, then one of a live worker, then the one that most workers share.

    `not_found` has the time of each kind's last 404, so that declarations that all fail take turns.
    """
    declarers: dict[str, dict[Kind, list[str]]] = {}
    selectors: dict[str, set[str]] = {name: {""} for name in discovered}
    for registration in registrations:
        for kind in registration.kinds:
            whole = msgspec.structs.replace(kind, labels="")
            declarers.setdefault(kind.id, {}).setdefault(whole, []).append(registration.name)
            selectors.setdefault(kind.id, set()).add(kind.labels)
    chosen = dict(discovered)
    for name, variants in declarers.items():
        labels = next(iter(selectors[name])) if len(selectors[name]) == 1 else ""
        ranks = {}
        for whole, workers in variants.items():
            kind = msgspec.structs.replace(whole, labels=labels)
            ranks[kind] = (not_found.get(kind, 0), set(workers).isdisjoint(live), -len(workers), min(workers))
        chosen[name] = min(ranks, key=ranks.__getitem__)
    return chosen
