"""`tidegate why`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources

if TYPE_CHECKING:
    from tidegate.inspection.why import Account, Explanation, Happening

Lines = Iterator[tuple[str, str]]

_STYLES = {"failed": "red", "conflict": "yellow", "parked": "yellow", "queued": "yellow"}
_SHOWN = 6


@click.command()
@click.argument("target", nargs=-1, required=True, metavar="KIND/NAME")
@sources.namespace
@options.option("--limit", type=click.IntRange(1), default=5, help="How many of its last decisions to show.")
@options.option("--verbose", "-v", is_flag=True, help="Show every read and every written field.")
@options.option("--html", type=click.Path(path_type=Path, dir_okay=False), help="Also write it as a page.")
@options.together(options.output, sources.file, options.nats)
def why(target: tuple[str, ...], limit: int, verbose: bool, html: Path | None, output: str, **flags: Any) -> None:
    """Explain an object: what it waits for, and what caused each decision."""
    from tidegate.cli.terminal import console, text
    from tidegate.inspection.targets import resolve_object
    from tidegate.inspection.why import explain
    from tidegate.schemas.wire import encode

    with sources.history(flags) as history:
        explanation = explain(history, *resolve_object(history, target, flags["namespace"]), limit)
    if output == "json":
        click.echo(encode(explanation))
        return
    screen = console()
    for line, style in _story(explanation, None if verbose else _SHOWN):
        screen.print(text(line, style), soft_wrap=True)


def _some(label: str, items: list[str], most: int | None) -> Lines:
    for number, item in enumerate(items[:most]):
        yield f"    {label if number == 0 else '':<9} {item}", ""
    if most and len(items) > most:
        yield f"    {'':<9} and {len(items) - most} more (-v shows them)", "dim"


def _story(explanation: "Explanation", most: int | None) -> Lines:
    from tidegate.inspection.targets import clock
    from tidegate.inspection.why import describe_cause, describe_read, describe_write, short

    held = f" is being deleted, and held by {', '.join(explanation.finalizers)}" if explanation.deleting else ""
    yield f"{short(explanation.kind)} {explanation.key}{held if explanation.exists else ' has been deleted'}", "bold"
    for condition in explanation.conditions:
        reason, message = condition.get("reason", ""), condition.get("message", "")
        yield f"  {condition.get('type')}={condition.get('status')}  {reason}{f': {message}' if message else ''}", ""

    yield "", ""
    yield "Now", "bold"
    for wait in explanation.now:
        yield (
            f"  {wait.worker}: {_outcome(wait.outcome, wait.reason, wait.message)}",
            _STYLES.get(wait.outcome, "green"),
        )
        if wait.retry_at:
            yield f"    {'next try':<9} {clock(wait.retry_at)}", ""
        yield from _some("wakes on", wait.wakes_on, most)
    if not explanation.now:
        last = explanation.events[explanation.last_event]
        yield "  No worker reconciles this kind.", ""
        author = (
            [explanation.decisions[last.written_by], *explanation.chain(last.written_by)] if last.written_by else []
        )
        yield from _causes("last", [last, *author], most)

    for sequence in reversed(explanation.timeline):
        account = explanation.decisions[sequence]
        decision = account.decision
        attempt = f", attempt {decision.attempt}" if decision.attempt > 1 else ""
        yield "", ""
        yield f"Decision #{sequence} by {decision.worker} at {clock(account.time)}{attempt}", "bold"
        yield (
            f"    {'outcome':<9} {_outcome(decision.outcome, decision.reason, decision.message)}",
            _STYLES.get(decision.outcome, ""),
        )
        if account.woken_by:
            yield from _causes("woken by", explanation.chain(sequence), most)
        else:
            yield from _some("woken by", [describe_cause(decision.cause)], most)
        yield from _some("read", [describe_read(read) for read in decision.reads], most)
        yield from _some("called", [call.name for call in decision.calls], most)
        for write in decision.writes[:most]:
            title, *fields = describe_write(write)
            yield f"    {'wrote':<9} {title}", "cyan"
            yield from _some("", [f"  {field}" for field in fields], most)
        if most and len(decision.writes) > most:
            yield f"    {'wrote':<9} {len(decision.writes) - most} more (-v shows them)", "dim"


def _outcome(outcome: str, reason: str, message: str) -> str:
    return "settled" if outcome == "done" else ": ".join(filter(None, (f"{outcome} {reason}".strip(), message)))


def _causes(label: str, chain: "list[Account | Happening]", most: int | None) -> Lines:
    from tidegate.inspection.why import Account, describe_cause, short

    for number, link in enumerate(chain):
        if isinstance(link, Account):
            woken = "" if link.woken_by else f", woken by {describe_cause(link.decision.cause)}"
            yield f"    {'':<9} ← written by {link.decision.worker}, in decision #{link.sequence}{woken}", "dim"
            continue
        event = f"{short(link.kind)} {link.key} {link.what} (#{link.sequence})"
        yield f"    {label:<9} {event}" if number == 0 else f"    {'':<9} ← {event}", ""
        # The nearest change and the first are the ones that explain most.
        if most is None or link in (chain[0], chain[-1]):
            yield from _some("", [f"    {change}" for change in link.changes], most and most // 2)
