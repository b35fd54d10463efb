"""A follower: it prints each rule's port, and then every change of one, in order.

tidegate worker examples/port_changes.py
"""

import tidegate
from tidegate.schemas.resources import NetworkRule


@tidegate.follower(reads=[NetworkRule])
async def port_changes(following: tidegate.Following) -> None:
    while True:
        for change in await following.changes():
            old, new = (rule.spec.port if rule else None for rule in (change.old(NetworkRule), change.new(NetworkRule)))
            if old != new:
                print(f"{change.key}: {old} -> {new}", flush=True)
