"""Tells an explanation in sections of labelled rows, which a terminal and a page both show."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tidegate.inspection.explanation import Account, Explanation, Happening, Link, Wait
from tidegate.inspection.fields import telling
from tidegate.inspection.targets import clock
from tidegate.inspection.wording import describe_cause, describe_outcome, describe_read, describe_write, short

Tone = Literal["plain", "good", "waiting", "bad", "write", "quiet"]

_TONES: dict[str, Tone] = {"done": "good", "gone": "good", "failed": "bad"}
_MOST_ITEMS = 6
_MOST_FIELDS_OF_A_CAUSE = 3


class Row(NamedTuple):
    label: str
    text: str
    tone: Tone = "plain"
    # It spells out the row before.
    detail: bool = False


class Section(NamedTuple):
    title: str
    rows: list[Row]
    decision: Account | None = None


def tone_of(outcome: str) -> Tone:
    return _TONES.get(outcome, "waiting")


class Story:
    def __init__(self, explanation: Explanation, verbose: bool) -> None:
        self._explanation = explanation
        self._verbose = verbose
        self._told: set[int] = set()
        self._last_reads: list[str] = []
        self.summary = Section(self._title(), list(self._conditions()))
        self.now = Section("Now", list(self._now()))
        # The newest first.
        self.decisions = [self._decision(explanation.decisions[each]) for each in reversed(explanation.timeline)]

    def _title(self) -> str:
        explanation = self._explanation
        name = f"{short(explanation.kind)} {explanation.key}"
        if not explanation.exists:
            return f"{name} has been deleted"
        holders = f", and is held by {', '.join(explanation.finalizers)}" if explanation.finalizers else ""
        return f"{name} is being deleted{holders}" if explanation.deleting else name

    def _conditions(self) -> Iterator[Row]:
        for condition in self._explanation.conditions:
            place = f"{condition['of']} " if "of" in condition else ""
            why = ": ".join(str(condition[field]) for field in ("reason", "message") if condition.get(field))
            yield Row("", f"{place}{condition['type']}={condition['status']}  {why}".rstrip())

    def _now(self) -> Iterator[Row]:
        explanation = self._explanation
        for wait in explanation.now:
            yield from self._wait(wait)
        if not explanation.now:
            yield Row("", "No worker reconciles this kind.", "quiet")
        if not explanation.timeline:
            yield from self._causes("last event", explanation.events[explanation.last_event])

    def _wait(self, wait: Wait) -> Iterator[Row]:
        outcome = describe_outcome(wait.outcome, wait.reason, wait.message)
        yield Row(wait.worker, outcome, tone_of(wait.outcome))
        if wait.stopped:
            yield Row("", "this worker has no live pod, so nothing happens until one is started", "bad")
        if wait.retry_at:
            left = wait.retry_at - self._explanation.time
            when = f"{clock(wait.retry_at)}, {f'in {left:.1f} s' if left >= 0 else f'due for {-left:.1f} s'}"
            is_retry = wait.outcome in ("failed", "conflict")
            yield Row("next retry", f"{when}, as attempt {wait.attempt + 1}") if is_retry else Row("next run", when)
        yield from self._some("wakes on", wait.wakes_on)

    def _decision(self, account: Account) -> Section:
        decision = account.decision
        outcome = describe_outcome(decision.outcome, decision.reason, decision.message)
        rows = [Row("outcome", outcome, tone_of(decision.outcome))]
        if cause := self._explanation.cause(account):
            rows += self._causes("woken by", cause)
        else:
            rows.append(Row("woken by", describe_cause(decision.cause)))
        rows += self._reads(account)
        rows += self._some("called", [call.name for call in decision.calls])
        shown = decision.writes if self._verbose else decision.writes[:_MOST_ITEMS]
        for write in shown:
            title, fields = describe_write(write)
            rows += [Row("wrote", title, "write"), *self._some("", fields, detail=True)]
        if len(shown) < len(decision.writes):
            rows.append(Row("wrote", f"{len(decision.writes) - len(shown)} more (-v shows them)", "quiet"))
        if not decision.writes:
            rows.append(Row("wrote", "(too large to record)" if decision.abridged else "nothing", "quiet"))
        attempt = f", attempt {decision.attempt}" if decision.attempt > 1 else ""
        title = f"Decision #{account.sequence} by {decision.worker} at {clock(account.time)}{attempt}"
        return Section(title, rows, account)

    def _reads(self, account: Account) -> Iterator[Row]:
        reads = [describe_read(read, account.decision, account.kind) for read in account.decision.reads]
        if len(reads) > 1 and reads == self._last_reads:
            yield Row("read", "as above", "quiet")
        else:
            yield from self._some("read", reads)
        self._last_reads = reads

    def _causes(self, label: str, first: Link) -> Iterator[Row]:
        """The chain up to where another section goes on with it."""
        explanation = self._explanation
        for link in explanation.chain(first):
            if isinstance(link, Account):
                text = f"← written by {link.decision.worker} in decision #{link.sequence}"
                if link.sequence in explanation.timeline:
                    yield Row("", f"{text}, below", "quiet")
                    return
                woken = "" if link.woken_by else f", woken by {describe_cause(link.decision.cause)}"
                yield Row("", text + woken, "quiet")
                continue
            text = f"{short(link.kind)} {link.key} {link.what} (event #{link.sequence})"
            told = link.sequence in self._told
            text += ", as above" if told else ""
            yield Row(label, text) if link is first else Row("", f"← {text}")
            if told:
                return
            self._told.add(link.sequence)
            yield from self._details(link, link is first or not explanation.cause(link))

    def _details(self, event: Happening, is_an_end: bool) -> Iterator[Row]:
        """The nearest change and the first are the ones that explain most."""
        if is_an_end or self._verbose:
            fields = [str(change) for change in telling(event.changes)]
            yield from self._some("", fields, detail=True, most=_MOST_FIELDS_OF_A_CAUSE)
        if node := event.node:
            yield Row("", f"← reported by node {node.name}, which had applied the log up to #{node.applied}", "quiet")

    def _some(self, label: str, items: Sequence[str], detail: bool = False, most: int = _MOST_ITEMS) -> Iterator[Row]:
        shown = items if self._verbose or len(items) <= most + 1 else items[:most]
        for number, item in enumerate(shown):
            yield Row("" if number else label, item, detail=detail)
        if len(shown) < len(items):
            yield Row("", f"and {len(items) - len(shown)} more (-v shows them)", "quiet", detail)
