"""Writes to our table, and knows whether it still holds what was written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tidegate.workers.node.kernel import readback, ruleset
from tidegate.workers.node.kernel.elements import Endpoint, estimated_elements
from tidegate.workers.node.kernel.ledger import Changes, Ledger
from tidegate.workers.node.kernel.libnftables import Nftables, Refused
from tidegate.workers.node.kernel.netlink import Netlink
from tidegate.workers.node.kernel.watch import TableWatch
from tidegate.workers.node.model import Service

Rules = Mapping[str, Mapping[Endpoint, Service]]

# Bounds the memory that libnftables takes while a whole table is loaded.
_ELEMENTS_PER_LOAD = 4000


@dataclass
class Restoration:
    finding: str | None = None
    refused: dict[str, str] = field(default_factory=dict)
    vips_found: list[str] = field(default_factory=list)


class Table:
    def __init__(self, nftables: Nftables, netlink: Netlink, watch: TableWatch) -> None:
        self._nftables = nftables
        self._netlink = netlink
        self._watch = watch
        self._ledger = Ledger()
        self._in_doubt = True
        self._elements_added = self._elements_removed = 0

    def in_doubt(self) -> bool:
        """If so, call `restore` and not `change`."""
        self._in_doubt |= self._watch.others_wrote()
        return self._in_doubt

    def change(self, rules: Rules, released: Sequence[Endpoint]) -> dict[str, str]:
        """Serves these rules, and removes the `released` endpoints that none of them takes. Returns refusals."""
        try:
            self._write(dict.fromkeys(released) | _services(rules))
        except Refused:
            if self.in_doubt():
                return {}
            return self._write_in_parts(rules, released)
        return {}

    def restore(self, rules: Rules) -> Restoration:
        """Makes the table hold exactly these rules, whatever it holds now."""
        self._watch.others_wrote()
        self._in_doubt = False
        self._elements_added = self._elements_removed = 0
        outcome = Restoration()
        try:
            try:
                found = readback.read_table(self._netlink)
            except readback.Unusable as problem:
                outcome.finding = f"the table {problem}"
                outcome.vips_found = readback.read_vips(self._netlink)
                self._replace({} if isinstance(problem, readback.Missing) else rules)
            else:
                outcome.vips_found = [key for name, key in found if name in ("vips4", "vips6")]
                self._ledger = Ledger(found)
                del found
        except (Refused, OSError) as error:
            self._in_doubt = True
            outcome.refused = dict.fromkeys(rules, f"the kernel refused the nftables table: {error}")
            return outcome
        outcome.refused = self._write_in_parts(rules, self._ledger.unclaimed())
        if not outcome.finding and (self._elements_added or self._elements_removed):
            outcome.finding = (
                f"the table's elements were edited: {self._elements_added} missing, {self._elements_removed} unwanted"
            )
        return outcome

    def distrust(self) -> None:
        self._in_doubt = True

    def _replace(self, rules: Rules) -> None:
        """The new table holds `rules` from its first moment, if the kernel takes them all."""
        ledger = Ledger()
        difference = ledger.difference(_services(rules))
        try:
            self._run(ruleset.definition() + difference.commands())
            ledger.record(difference)
        except Refused:
            if not rules:
                raise
            self._run(ruleset.definition())
        self._ledger = ledger
        seal = readback.fingerprint(self._netlink)
        # Sealing somebody's edit would make it pass for ours. Unsealed, the table is replaced again.
        if not self._watch.others_wrote():
            self._run(f"add element {ruleset.TABLE} {ruleset.SEAL} {{ {seal} }}")
        else:
            self._in_doubt = True

    def _write_in_parts(self, rules: Rules, released: Sequence[Endpoint]) -> dict[str, str]:
        """Each rule changes atomically. Halving a part that is refused finds the rules at fault."""
        parts, refused = list(_parts(rules)), {}
        while parts:
            part = parts.pop()
            try:
                self._write(_services({key: rules[key] for key in part}))
            except Refused as error:
                if len(part) == 1:
                    refused[part[0]] = f"nftables refused it: {error}"
                else:
                    parts += [part[: len(part) // 2], part[len(part) // 2 :]]
        served = _services({key: services for key, services in rules.items() if key not in refused})
        unserved = [endpoint for key in refused for endpoint in rules[key]]
        self._remove([endpoint for endpoint in (*released, *unserved) if endpoint not in served])
        return refused

    def _remove(self, endpoints: Sequence[Endpoint]) -> None:
        try:
            self._write(dict.fromkeys(endpoints))
        except Refused:
            # It may only have been too large for the socket's buffer, which a user namespace cannot raise.
            if len(endpoints) == 1 or self.in_doubt():
                self._in_doubt = True
            else:
                self._remove(endpoints[: len(endpoints) // 2])
                self._remove(endpoints[len(endpoints) // 2 :])

    def _write(self, changes: Changes) -> None:
        difference = self._ledger.difference(changes)
        if commands := difference.commands():
            self._run(commands)
        self._ledger.record(difference)
        self._elements_added += len(difference.added)
        self._elements_removed += len(difference.removed)

    def _run(self, commands: str) -> None:
        self.in_doubt()
        self._nftables.run(commands)
        self._in_doubt |= self._watch.others_wrote(we_wrote=True)


def _parts(rules: Rules) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for key, services in rules.items():
        part.append(key)
        size += sum(map(estimated_elements, services.values()))
        if size >= _ELEMENTS_PER_LOAD:
            yield part
            part, size = [], 0
    if part:
        yield part


def _services(rules: Rules) -> dict[Endpoint, Service | None]:
    return {endpoint: service for services in rules.values() for endpoint, service in services.items()}
