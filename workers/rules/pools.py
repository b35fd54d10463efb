"""The AddressPool's reconciler: it counts what is taken."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.addresses import address_set, canonical
from tidegate.schemas.resources import AddressClaim, AddressPool, NetworkRuleIntent

# The largest whole number that every JSON reader holds exactly.
_LARGEST_COUNT = 2**53 - 1


# It reads every rule, so it looks only once a second however fast they change.
@tidegate.worker(AddressPool, reads=[NetworkRuleIntent, AddressClaim], debounce=1)
def pools(pool: AddressPool, ctx: tidegate.Context) -> None:
    addresses = address_set(pool.spec.addresses)
    try:
        rules = ctx.list(NetworkRuleIntent)
    except tidegate.Unreadable as error:
        rules = error.readable
    taken = {claim.spec.address for claim in ctx.list(AddressClaim)}
    taken.update(address for rule in rules for address in rule.spec.vip_addresses)
    used = len({canonical(address) for address in taken if address in addresses})
    ctx.status(used=used, free=min(addresses.size() - used, _LARGEST_COUNT))
    if addresses.invalid:
        message = f"{addresses.invalid[0]} is left out: a range goes from a lower to a higher address of one family"
        ctx.condition(names.ACCEPTED, False, names.INVALID_ADDRESS, message)
    else:
        ctx.condition(names.ACCEPTED, True, names.ACCEPTED)
