"""What the table holds, and the difference that a change makes to it. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from tidegate.workers.node.kernel.elements import Element, Elements, Endpoint, elements_of
from tidegate.workers.node.kernel.ruleset import SETS, TABLE
from tidegate.workers.node.model import Service

Changes = Mapping[Endpoint, Service | None]

_SHARED_SETS = frozenset(name for name, shape in SETS.items() if shape.shared)
# Holds the shared elements that were found in the kernel, until the services that need them are known.
_FOUND = "found"


@dataclass
class Difference:
    changes: Changes
    removed: list[Element] = field(default_factory=list)
    added: Elements = field(default_factory=dict)
    users: Counter[Element] = field(default_factory=Counter)

    def commands(self) -> str:
        """Removals come first: an element whose value changes is among both."""
        batches = defaultdict(list)
        for name, key in self.removed:
            batches["delete", name].append(key)
        for (name, key), value in self.added.items():
            batches["add", name].append(f"{key} : {value}" if value else key)
        return "".join(
            f"{verb} element {TABLE} {name} {{\n" + ",\n".join(items) + "\n}\n"
            for (verb, name), items in batches.items()
        )


class Ledger:
    """Keeps services and works out their elements again when they change, as elements take far more memory."""

    def __init__(self, found: Elements | None = None) -> None:
        self._services: dict[Endpoint, Service] = {}
        self._found: dict[Endpoint, Elements] = {}
        self._users: Counter[Element] = Counter()
        for element, value in (found or {}).items():
            name, key = element
            if name in _SHARED_SETS:
                self._users[element] = 1
            holder = _FOUND if name in _SHARED_SETS else " . ".join(key.split(" . ")[:3])
            self._found.setdefault(holder, {})[element] = value

    def unclaimed(self) -> list[Endpoint]:
        """What was found in the kernel and has not been changed since. Changing it to None removes it."""
        return list(self._found)

    def difference(self, changes: Changes) -> Difference:
        difference = Difference(changes)
        for endpoint, service in changes.items():
            held = self._services.get(endpoint)
            if held is not None and held == service:
                continue
            old = elements_of(held) if held else self._found.get(endpoint, {})
            new = elements_of(service) if service else {}
            for element, _ in old.items() - new.items():
                if element[0] in _SHARED_SETS:
                    difference.users[element] -= 1
                else:
                    difference.removed.append(element)
            for element, value in new.items() - old.items():
                if element[0] in _SHARED_SETS:
                    difference.users[element] += 1
                else:
                    difference.added[element] = value
        for element, gained in difference.users.items():
            if gained and not self._users[element]:
                difference.added[element] = ""
            elif gained and self._users[element] + gained == 0:
                difference.removed.append(element)
        return difference

    def record(self, difference: Difference) -> None:
        """Call once the kernel has taken it."""
        for endpoint, service in difference.changes.items():
            self._found.pop(endpoint, None)
            if service:
                self._services[endpoint] = service
            else:
                self._services.pop(endpoint, None)
        for element, gained in difference.users.items():
            self._users[element] += gained
            if not self._users[element]:
                del self._users[element]
