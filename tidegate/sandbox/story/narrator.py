"""Prints the story, and times and checks its steps."""

import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from tidegate.errors import TidegateError
from tidegate.sandbox.cluster import Cluster


class StepFailed(TidegateError):
    """The demo did not see what it was about to claim."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise StepFailed(otherwise)


def wait(holds: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        expect(time.monotonic() < deadline, f"{otherwise} after 60 s")
        time.sleep(0.005)


@dataclass
class Step:
    seconds: float | None = None
    """Set this to report an exact measurement instead of the time that the whole block took."""


class Narrator:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, soft_wrap=True)
        self.steps_passed = 0
        self.steps_left_out = 0

    def heading(self, title: str) -> None:
        self._console.print(f"\n{title}", style="bold cyan")

    def say(self, text: str) -> None:
        self._console.print("\n" + textwrap.fill(text, 78, initial_indent="  ", subsequent_indent="  "))

    @contextmanager
    def step(self, claim: str, *, timed: bool = True) -> Iterator[Step]:
        """Print `claim` as true if the block ends without an error, with how long the block took."""
        step, started = Step(), time.perf_counter()
        try:
            yield step
        except (TidegateError, OSError) as error:
            self._console.print(Text.assemble(("  FAILED ", "bold red"), claim))
            raise StepFailed(f'the step "{claim}" failed: {error}') from error
        seconds = step.seconds or time.perf_counter() - started
        duration = f" ({seconds * 1000:.0f} ms)" if seconds < 1 else f" ({seconds:.1f} s)"
        self._console.print(Text.assemble(("  ok ", "bold green"), claim, (duration if timed else "", "bold")))
        self.steps_passed += 1

    def leave_out(self, what: str, why: object) -> None:
        self._console.print(Text.assemble(("  left out ", "bold yellow"), f"{what}: {why}"))
        self.steps_left_out += 1

    def kubectl(self, cluster: Cluster, *arguments: str) -> None:
        """Show a kubectl command and its real output."""
        result = cluster.kubectl(*arguments)
        expect(result.returncode == 0, f"kubectl failed: {result.stderr.strip()}")
        self._console.print(f"\n    $ kubectl {' '.join(arguments)}", style="dim")
        for line in result.stdout.splitlines():
            self._console.print(f"    {line.rstrip()}")
