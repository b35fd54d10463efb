"""Starts the sandbox and tells each chapter in it."""

import sys
from collections.abc import Callable
from contextlib import ExitStack

from tidegate.errors import TidegateError
from tidegate.sandbox import gateway_crds, programs
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.sandbox.story.narrator import Narrator
from tidegate.sandbox.story.parked_rule import parked_rule
from tidegate.sandbox.story.real_traffic import real_traffic

CHAPTERS: list[Callable[[Sandbox, Narrator], None]] = [parked_rule, real_traffic]


def tell(gateway_api_crds: str | None) -> None:
    # Found first, so that a download is not timed as start-up.
    programs.nats_server()
    programs.kubernetes_programs()
    narrator = Narrator()
    narrator.heading("A sandbox of real servers, on loopback")
    with ExitStack() as stack:
        with narrator.step("etcd, Kubernetes and NATS are up"):
            sandbox = stack.enter_context(open_sandbox(gateway_api_crds=gateway_api_crds))
        narrator.say(gateway_crds.describe(gateway_api_crds))
        try:
            with narrator.step("watcher, router and worker are healthy, each in its own process"):
                sandbox.roles.start_pipeline()
            for chapter in CHAPTERS:
                chapter(sandbox, narrator)
                sandbox.check()
        except TidegateError:
            sandbox.roles.print_logs(sys.stderr)
            raise
    tally = f"All {narrator.steps_passed} steps passed"
    if narrator.steps_left_out:
        tally = f"{narrator.steps_passed} steps passed, {narrator.steps_left_out} left out"
    narrator.heading(f"{tally}. `tidegate dev` gives you this sandbox to try yourself.")
