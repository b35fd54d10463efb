"""From what a person types to a kind, an object or a time."""

from datetime import UTC, datetime
from difflib import get_close_matches

from tidegate.errors import TidegateError
from tidegate.inspection.history import History
from tidegate.schemas.events import KindState
from tidegate.schemas.kinds import object_key, split_key


def suggest(wanted: str, known: list[str]) -> str:
    near = get_close_matches(wanted, known, 3)
    return f"; did you mean {' or '.join(near)}?" if near else ""


def _spellings(state: KindState) -> set[str]:
    name, _, group = state.kind.lower().partition(".")
    version = state.api_version.rpartition("/")[2]
    # Like kubectl, it takes the start of a group for the whole.
    groups = [".".join(group.split(".")[: length + 1]) for length in range(group.count(".") + 1)]
    suffixes = ["", f".{version}.{group}", *(f".{start}" for start in groups if start)]
    return {each + suffix for each in (name, *state.names) for suffix in suffixes}


def resolve_kind(history: History, text: str) -> KindState:
    """As kubectl does: in any case, singular, plural or short, with or without its group."""
    states = [state for state in history.kinds.values() if not state.kind.startswith("*")]
    found = [state for state in states if text.strip().lower() in _spellings(state)]
    # Kubernetes' own kinds come first.
    found = [state for state in found if "." not in state.kind] or found
    if len(found) > 1:
        raise TidegateError(f"{text} could be {' or '.join(sorted(state.kind for state in found))}; add the group")
    if not found:
        known = sorted({state.kind.partition(".")[0].lower() for state in states})
        raise TidegateError(
            f"the log has no kind {text}{suggest(text.lower(), known) or '; it has ' + ', '.join(known)}"
        )
    return found[0]


def split_target(words: tuple[str, ...]) -> tuple[str | None, str | None]:
    """KIND/NAME or KIND NAME, each part optional."""
    parts = "/".join(words).split("/") if words else []
    if len(parts) > 2 or "" in parts:
        raise TidegateError(f"{' '.join(words)} is not KIND/NAME; give the namespace with -n")
    return parts[0] if parts else None, parts[1] if len(parts) == 2 else None


def resolve_object(history: History, words: tuple[str, ...], namespace: str | None) -> tuple[str, str]:
    """The kind and key. The namespace can be left out where the name is in only one."""
    text, name = split_target(words)
    if not (text and name):
        raise TidegateError("name an object as KIND/NAME, such as networkrule/web")
    state = resolve_kind(history, text)
    if namespace or not state.namespaced:
        key = object_key(namespace or "" if state.namespaced else "", name)
        if history.last_event(state.kind, key):
            return state.kind, key
    keys, label = history.keys(state.kind), state.kind.partition(".")[0]
    namesakes = sorted(key for key in keys if split_key(key)[1] == name)
    if len(namesakes) == 1 and not namespace:
        return state.kind, namesakes[0]
    if namesakes:
        places = ", ".join(split_key(key)[0] for key in namesakes[:5])
        raise TidegateError(
            f"{label} {name} is {f'not in {namespace} but ' if namespace else ''}in {places}; choose with -n"
        )
    near = sorted(
        {split_key(key)[1] for key in keys if split_key(key)[0] == namespace} or {split_key(key)[1] for key in keys}
    )
    raise TidegateError(f"the log has no {label} {object_key(namespace or '', name)}{suggest(name, near[:20_000])}")


def clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


def check_range(history: History, since: float | None, until: float | None) -> str | None:
    """Refuses a range that the log no longer has, and returns a warning for one that it has only in part."""
    if since and until and since > until:
        raise TidegateError("--since is later than --until")
    start = history.horizon.time
    available = f"history is whole from {clock(start)} to {clock(history.now)}"
    if since and since > history.now:
        raise TidegateError(f"--since is later than the log's end at {clock(history.now)}; times are in UTC")
    if until and until < start:
        raise TidegateError(f"that range is before the log's horizon; {available}")
    return f"part of that range is before the log's horizon; {available}" if since and since < start else None
