"""`tidegate dev` and `tidegate demo`, run as by a user who has a cluster and a NATS of their own."""

import re
import select
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import yaml

from tests.support.lab import require_namespaces
from tests.support.objects import network_gateway, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.process import Process

FAILING_DEMO = """
from tidegate.cli.main import main
from tidegate.sandbox.story import narrator, telling

def chapter(sandbox, voice):
    with voice.step("pigs fly"):
        narrator.expect(False, "they walk")

telling.CHAPTERS[:] = [chapter]
main()
"""

# Each makes a user namespace: one with no capabilities, and one whose own limit allows no network namespace.
UNPRIVILEGED = ("unshare", "--user", "--map-user=1000", "--map-group=1000")
NO_NAMESPACES = ("unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"', "sh")


def require(wrapper):
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this kernel allows no user namespaces")


class User:
    def __init__(self, home, own_server):
        self.home = home
        self.temporary = home / "tmp"
        self.temporary.mkdir()
        self.own_server = own_server
        address = f"127.0.0.1:{own_server.getsockname()[1]}"
        self.kubeconfig = home / "kubeconfig"
        self.kubeconfig_text = yaml.safe_dump(
            {
                "clusters": [{"name": "own", "cluster": {"server": f"http://{address}"}}],
                "users": [{"name": "own", "user": {"token": "own"}}],
                "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
                "current-context": "own",
            }
        )
        self.kubeconfig.write_text(self.kubeconfig_text)
        self.environment = {
            "TMPDIR": str(self.temporary),
            "KUBECONFIG": str(self.kubeconfig),
            "TIDEGATE_KUBECONFIG": str(self.kubeconfig),
            "NATS_URL": f"nats://{address}",
            "TIDEGATE_NATS_URL": f"nats://{address}",
        }
        self.command = None

    def start(self, *arguments, program=("-m", "tidegate"), wrapper=()):
        self.command = Process("command", [*wrapper, sys.executable, *program, *arguments], self.home, self.environment)
        self.command.start()
        return self.command

    def start_dev(self, *arguments):
        dev = self.start("dev", *arguments)
        dev.wait_until_ready(lambda: "Ctrl-C" in dev.log())
        return dev

    def sandbox_processes(self):
        """Whatever runs in a directory of this user's sandbox, whoever its parent is by now."""
        return [
            each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(self.temporary))
        ]

    def assert_no_trace(self):
        assert self.sandbox_processes() == []
        assert list(self.temporary.iterdir()) == []
        assert self.kubeconfig.read_text() == self.kubeconfig_text
        assert select.select([self.own_server], [], [], 0)[0] == [], "something connected to the user's own servers"


@pytest.fixture
def user(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as own_server:
        user = User(tmp_path, own_server)
        yield user
        if user.command:
            user.command.kill()
            print(user.command.log())


def test_dev_prints_exports_that_work_and_ctrl_c_leaves_no_trace(user):
    dev = user.start_dev()
    exports = "\n".join(line for line in dev.log().splitlines() if line.startswith("export "))
    script = f"""{exports}
        kubectl --cache-dir=cache apply -f -
        kubectl --cache-dir=cache wait networkrule/web --for=condition=Accepted --timeout=60s
        {sys.executable} -m tidegate status
    """
    result = subprocess.run(
        ["/bin/sh", "-ec", script],
        input=yaml.safe_dump_all([network_rule("web", "default"), network_gateway("node-1", "default")]),
        env={"PATH": "/usr/bin:/bin", "HOME": str(user.home)},
        cwd=user.home,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(user.sandbox_processes()) == 7
    psutil.Process(dev.pid).send_signal(signal.SIGINT)
    assert dev.wait() == 0
    user.assert_no_trace()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP], ids=lambda ending: ending.name)
def test_dev_leaves_no_trace_when_ended_while_starting(user, ending):
    # A run under nohup would otherwise pass its ignored SIGHUP on.
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    dev = user.start("dev")
    signal.signal(signal.SIGHUP, previous)
    eventually(lambda: len(user.sandbox_processes()) >= 2)
    psutil.Process(dev.pid).send_signal(ending)
    assert dev.wait() == 0
    user.assert_no_trace()


def test_no_process_survives_kill_9_and_the_next_run_removes_the_files(user):
    dev = user.start_dev()
    assert len(user.sandbox_processes()) == 7
    dev.kill()
    eventually(lambda: not user.sandbox_processes())
    user.command.log_path.unlink()
    dev = user.start_dev("--servers-only")
    assert len(user.sandbox_processes()) == 4
    dev.stop()
    user.assert_no_trace()


@pytest.mark.parametrize("name", ["router", "nats-server"])
def test_dev_reports_a_process_that_dies(user, name):
    dev = user.start_dev()
    [victim] = [child for child in psutil.Process(dev.pid).children() if name in (child.name(), child.cmdline()[-1])]
    victim.kill()
    assert dev.wait() != 0
    assert f"{name} was killed by signal 9" in dev.log().splitlines()[-1]
    user.assert_no_trace()


@pytest.mark.parametrize("wrapper", [(), UNPRIVILEGED], ids=["as is", "unprivileged"])
def test_the_demo_passes_with_measured_times_and_leaves_no_trace(user, wrapper):
    require(wrapper)
    require_namespaces()
    interfaces = socket.if_nameindex()
    demo = user.start("demo", wrapper=wrapper)
    assert demo.wait(200) == 0
    assert re.search(r"ok edge/web is accepted, with node-1 as its primary node \([\d.]+ m?s\)", demo.log())
    assert re.search(r"ok the rule is created, and a connection to \S+ is answered \([\d.]+ m?s\)", demo.log())
    assert "ok the router has learnt" in demo.log()
    assert re.search(r"All \d+ steps passed", demo.log())
    assert socket.if_nameindex() == interfaces
    user.assert_no_trace()


def test_the_demo_says_what_it_left_out_and_why(user):
    require(NO_NAMESPACES)
    demo = user.start("demo", wrapper=NO_NAMESPACES)
    assert demo.wait(200) == 0
    assert re.search(r"left out a real connection through a VIP: .*network namespace", demo.log())
    assert "steps passed, 1 left out" in demo.log()
    user.assert_no_trace()


def test_the_demo_fails_when_a_step_does(user):
    demo = user.start("demo", program=("-c", FAILING_DEMO))
    assert demo.wait(200) != 0
    assert 'the step "pigs fly" failed: they walk' in demo.log().splitlines()[-1]
    assert "steps passed" not in demo.log()
    user.assert_no_trace()


def test_an_interrupted_demo_does_not_claim_success(user):
    demo = user.start("demo")
    eventually(user.sandbox_processes)
    psutil.Process(demo.pid).send_signal(signal.SIGINT)
    assert demo.wait() == 130
    user.assert_no_trace()
