import re

from tests.support.waiting import eventually


def test_one_key_is_woken_and_its_outcome_shown(command):
    told = command("reconcile", "cm/size-11", "-w", "caller")
    number = re.fullmatch(r"caller: decision #(\d+), 0 writes, settled\n", told)[1]
    assert re.search(rf"Decision #{number} .*\n.*\n +woken by +`tidegate reconcile`", command("why", "cm/size-11"))


def test_a_reconcile_that_fails_exits_1(command):
    assert re.search(r"sizer: decision #\d+, .* failed \(ReconcileError\)", command("reconcile", "cm/broken", status=1))


def test_all_of_a_workers_keys_are_woken(command):
    assert re.fullmatch(r"sizer: woke \d+ keys\n", command("reconcile", "--worker", "sizer"))
    for name in ("size-9", "size-10"):
        eventually(lambda name=name: "`tidegate reconcile`" in command("why", f"cm/{name}"))


def test_a_request_that_fits_no_worker_says_why(command):
    assert "did you mean sizer" in command("reconcile", "-w", "sizr", fails=True)
    assert "sizer does not reconcile NetworkRule" in command("reconcile", "nr", "-w", "sizer", fails=True)
    assert "no worker reconciles NetworkGateway" in command("reconcile", "ngw/edge", fails=True)
    assert "every namespace" in command("reconcile", "nr", "-n", "a", fails=True)
