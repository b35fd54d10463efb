"""Every log that a test leaves behind must replay with no difference.

A worker file of the tests whose decisions depend on something outside the log opts out with `REPLAYS = False`.
"""

from contextlib import ExitStack
from pathlib import Path

from tidegate.errors import TidegateError
from tidegate.inspection.live import LiveHistory
from tidegate.inspection.replay import Scope, Tally
from tidegate.inspection.rerun import rerun
from tidegate.runtime.loading import load
from tidegate.settings import Settings

ROOT = Path(__file__).parents[2]


def check_replay(roles, *, only_built_in=False):
    environment, built_in = roles.environment, load([])
    settings = Settings(nats_url=environment["NATS_URL"], prefix=environment.get("TIDEGATE_PREFIX", Settings().prefix))
    with ExitStack() as stack:
        try:
            history = stack.enter_context(LiveHistory(settings))
        except TidegateError:
            return  # The test has left no log, or no NATS that is open to all.
        names = {worker.name for worker in history.workers}
        ran = [worker for worker in built_in if worker.name in names]
        differences = list(rerun(history, ran, Scope(), Tally())) if ran else []
        assert not differences, f"the log replays differently: {differences[:3]}"
    if not only_built_in and (files := _worker_files(roles)):
        result = roles.run("replay", *(f"--worker={file}" for file in files))
        assert result.returncode != 1, f"the log replays differently; see {__file__}\n{result.stdout}{result.stderr}"


def _worker_files(roles):
    """Not those that a test wrote itself, since it may have rewritten them."""
    named = {Path(word) for process in roles.processes for word in process.command if word.endswith(".py")}
    return [file for file in named if file.is_relative_to(ROOT) and "\nREPLAYS = False" not in file.read_text()]
