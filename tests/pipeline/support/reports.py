"""Questions put to `tidegate status`."""

from tests.support.waiting import eventually

GATEWAYS = "NetworkGateway.tidegate.dev"
RULES = "NetworkRule.tidegate.dev"


def wait_until_idle(tidegate):
    def is_idle():
        workers = tidegate.status()["workers"]
        return workers and not any(worker["backlog"] or worker["working"] for worker in workers)

    eventually(is_idle)


def wait_for_kind(tidegate, kind, state):
    """Returns the first report in which the kind has that state."""

    def report():
        status = tidegate.status()
        assert {each["kind"]: each["state"] for each in status["kinds"]}.get(kind) == state, status
        return status

    return eventually(report)


def wait_for_problem(tidegate, *words):
    """Returns the first problem that has one of the words, in any case."""

    def problem():
        problems = tidegate.status()["problems"]
        matching = [each for each in problems if any(word.lower() in each.lower() for word in words)]
        assert matching, problems
        return matching[0]

    return eventually(problem)


def stuck(tidegate, worker, how):
    """A worker's `failing` or `parked` entries, by key."""
    return {
        entry["key"]: entry for each in tidegate.status()["workers"] if each["name"] == worker for entry in each[how]
    }


def wait_for_replicas(tidegate, role, *, active, standby=()):
    """Waits until exactly these processes play the role."""
    wanted = {active.pid: True} | {process.pid: False for process in standby}

    def agrees():
        assert {each["pid"]: each["active"] for each in tidegate.status()["roles"] if each["role"] == role} == wanted
        return True

    eventually(agrees)
