"""One machine of the lab."""

import socket
import subprocess
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from socket import socket as Socket

from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.network.namespaces import SEARCH_PATH, Namespaces, script
from tidegate.sandbox.network.probes import SILENT, Answer, Flow, answers_ping, family_of
from tidegate.sandbox.ports import LOOPBACK
from tidegate.sandbox.process import Process
from tidegate.sandbox.spawn import isolated_environment

_SYSCTLS = {
    # Duplicate address detection would keep each IPv6 address unusable for a second or two.
    "net.ipv6.conf.all.accept_dad": 0,
    "net.ipv6.conf.default.accept_dad": 0,
    # A new namespace inherits these from the host.
    "net.ipv4.ip_forward": 0,
    "net.ipv4.conf.all.rp_filter": 0,
    "net.ipv4.conf.default.rp_filter": 0,
    # Every refused probe must be told so.
    "net.ipv4.icmp_ratemask": 0,
    "net.ipv6.icmp.ratemask": "\n",
}


class Host:
    """`ipv4` and `ipv6` are its addresses on `eth0`; one that it lacks is empty."""

    def __init__(self, name: str, namespaces: Namespaces, directory: Path) -> None:
        self.name = name
        self.directory = directory / name
        self.directory.mkdir(parents=True, exist_ok=True)
        self.ipv4 = self.ipv6 = ""
        self.processes: list[Process] = []
        self._namespaces = namespaces
        self._namespace: int = namespaces.ask("create")
        self.namespace_path = namespaces.path(self._namespace)
        self.entering = namespaces.entering(self._namespace)
        self.sysctl(_SYSCTLS)

    def address(self, like: str) -> str:
        """Its address in the family of another."""
        return self.ipv6 if ":" in like else self.ipv4

    def run(self, *command: str | Path, input: str = "", check: bool = True, timeout: float = 60) -> str:
        """Run a command to its end, and return what it printed."""
        result = subprocess.run(
            [*self.entering, *command],
            env={**isolated_environment(), "PATH": SEARCH_PATH},
            input=input,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if check and result.returncode != 0:
            raise SandboxError(f"{command[0]} failed on {self.name}: {' '.join(result.stderr.split())}")
        return result.stdout

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", input="".join(f"{command}\n" for command in commands))

    def start(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> Process:
        environment = {"PATH": SEARCH_PATH, **(env or {})}
        process = Process(f"{self.name}-{name}", [*self.entering, *command], self.directory, environment)
        self.processes.append(process)
        process.start()
        return process

    def pids(self, program: str | None = None) -> list[int]:
        """The processes inside, whoever started them; or only those of one program."""
        pids: list[int] = self._namespaces.ask("residents", self._namespace)
        return [pid for pid in pids if program in (None, _program_of(pid))]

    def sysctl(self, settings: Mapping[str, object]) -> None:
        self._namespaces.ask("sysctl", self._namespace, dict(settings))

    def add_addresses(self, *addresses: str) -> None:
        self.ip(*(f"address replace {address} dev eth0" for address in addresses))

    def socket(self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> Socket:
        """A socket that lives in this host, for the calling process to use and close."""
        opened: Socket = self._namespaces.ask("open_socket", self._namespace, family, kind, protocol)
        return opened

    def flow(
        self, address: str, port: int, protocol: str = "tcp", *, source: str | None = None, timeout: float = 2
    ) -> Flow:
        endpoint = self.socket(family_of(address), socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM)
        endpoint.settimeout(timeout)
        if source:
            endpoint.bind((source, 0))
        return Flow(endpoint, address, port)

    def probe(
        self, address: str, port: int, protocol: str = "tcp", *, source: str | None = None, timeout: float = 2
    ) -> Answer:
        """One round trip on a new flow."""
        with self.flow(address, port, protocol, source=source, timeout=timeout) as flow:
            return flow.ask()

    def tally(
        self, count: int, address: str, port: int, protocol: str = "tcp", *, source: str | None = None
    ) -> Counter[str]:
        """How often each outcome came of `count` probes. Gives up after three that met silence."""
        outcomes: Counter[str] = Counter()
        while outcomes.total() < count and outcomes[SILENT] < 3:
            outcomes[self.probe(address, port, protocol, source=source).outcome] += 1
        return outcomes

    def ping(self, address: str, timeout: float = 1) -> bool:
        protocol = socket.IPPROTO_ICMPV6 if ":" in address else socket.IPPROTO_ICMP
        with self.socket(family_of(address), socket.SOCK_RAW, protocol) as raw:
            return answers_ping(raw, address, timeout)

    def close(self) -> None:
        for process in self.processes:
            process.kill()


class Node(Host):
    """A gateway node. `eth0` faces the router; `eth1`, with `inner_ipv4` and `inner_ipv6`, faces the backends."""

    inner_ipv4 = inner_ipv6 = ""
    _relay: subprocess.Popen[bytes] | None = None
    _relayed: tuple[int, ...] = ()

    def relay(self, *ports: int) -> None:
        """Make these ports of the real loopback reachable on this node's. With none given, end a `cut`."""
        self.cut()
        self._relayed = ports or self._relayed
        listeners = [self.socket() for _ in self._relayed]
        for listener, port in zip(listeners, self._relayed, strict=True):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((LOOPBACK, port))
            listener.listen()
        descriptors = [listener.fileno() for listener in listeners]
        self._relay = subprocess.Popen(
            [*script("relay"), *map(str, descriptors)],
            stdin=subprocess.PIPE,
            pass_fds=descriptors,
            start_new_session=True,
        )
        for listener in listeners:
            listener.close()

    def cut(self) -> None:
        """Break the relayed connections, and refuse new ones."""
        if self._relay is not None:
            self._relay.kill()
            self._relay.communicate()
            self._relay = None

    def close(self) -> None:
        super().close()
        self.cut()


def _program_of(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return ""
