"""A host: holdfastd, holdfast-etcd and clients, in a network namespace."""

import itertools
import random
import re
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

from history import History
from network import Node
from programs import Program, run, wait_until

ROLES = ["leader", "standby", "sweeper", "worker", "worker", "worker"]
MANY_ROUNDS = 10**7  # a leader's last for days

client_numbers = itertools.count(1)


@dataclass
class Setup:
    """What all hosts have in common."""
    build: Path
    history: History
    random: random.Random
    ttl_s: float
    bug: str | None


class Client(Program):
    def __init__(self, host: "Host", role: str, seat: str, rounds: int) -> None:
        setup = host.setup
        super().__init__(f"{host.name}.{role}.{next(client_numbers)}", setup.history.directory)
        self.history = setup.history
        self.history.record("start", self.name)
        self.start([setup.build / "tests/cluster/faults/client", host.socket, self.name, role, seat,
                    str(setup.random.getrandbits(31)), str(rounds)], self.history.path(self.name))

    def discard(self) -> None:
        if self.process is not None:
            self.history.record("kill", self.name)
        super().discard()


class Host:
    def __init__(self, node: Node, setup: Setup, endpoints: list[str], rival_seat: str) -> None:
        directory = setup.history.directory
        self.node, self.name, self.setup, self.endpoints = node, node.name, setup, endpoints
        self.seat, self.rival_seat = f"seat-{self.name}", rival_seat
        self.runtime, self.state = directory / self.name / "run", directory / self.name / "state"
        self.socket = self.runtime / "socket"
        self.daemon = Program(f"{self.name}.holdfastd", directory)
        self.keeper = Program(f"{self.name}.holdfast-etcd", directory)
        self.clients: dict[int, Client] = {}  # by place in ROLES
        self.token_offset = 0
        self.runtime.mkdir(parents=True)
        self.state.mkdir()

    def programs(self) -> list[Program]:
        return [*self.clients.values(), self.keeper, self.daemon]

    def start_daemon(self) -> None:
        self.daemon.start([*self.node.enter, self.setup.build / "holdfastd", "--config=/dev/null",
                           "--runtime-dir", self.runtime, "--state-dir", self.state,
                           "--set=max_locks=100000", "--set=max_sessions=256",
                           "--set=log_lock_waits=off"])

    def start_keeper(self) -> None:
        setup = self.setup
        program: list[str | Path] = [setup.build / "holdfast-etcd"]
        if setup.bug:
            program = ["env", f"SEEDED_BUG={setup.bug}",
                       setup.build / "tests/cluster/faults/buggy-holdfast-etcd"]
        settings = {"endpoints": ",".join(self.endpoints), "host": self.name,
                    "ttl": f"{setup.ttl_s * 1000:.0f}ms", "state_dir": self.state / "cluster",
                    "token_offset": self.token_offset,
                    # So that keys are also given back while others ask for them.
                    "idle_timeout": "2s", "max_idle_keys": 20}
        self.keeper.start([*self.node.enter, *program, "--config=/dev/null", "--socket",
                           self.socket, *(f"--set={k}={v}" for k, v in settings.items())])

    def follow_advice(self) -> None:
        """Takes the new token_offset from the log of a holdfast-etcd that a restore has stopped."""
        advice = re.findall(r"set token_offset = (\d+)", self.keeper.log.read_text())
        if not advice or int(advice[-1]) <= self.token_offset:
            raise self.keeper.failure()
        self.token_offset = int(advice[-1])
        self.keeper.discard()

    def start_clients(self) -> None:
        for place, role in enumerate(ROLES):
            if place not in self.clients or self.clients[place].process is None:
                seat = self.rival_seat if role == "standby" else self.seat
                self.clients[place] = Client(self, role, seat, MANY_ROUNDS)

    def revive(self) -> None:
        """Starts whatever the driver has ended."""
        if self.daemon.process is None:
            self.start_daemon()
            wait_until(f"{self.daemon.name} to listen", self.socket.exists)
        if self.keeper.process is None:
            self.start_keeper()
        self.start_clients()

    def play_once(self, role: str, seat: str = "none") -> None:
        Client(self, role, seat, rounds=1).finish()

    def has_swept(self, since_ns: int) -> bool:
        sweeper = self.clients[ROLES.index("sweeper")]
        return self.setup.history.has_progressed(sweeper.name, since_ns)

    def send(self, number: signal.Signals) -> None:
        for program in self.programs():
            program.send(number)

    def crash(self) -> None:
        """Only the state directory is left, as after a power cut."""
        self.send(signal.SIGSTOP)  # so that none of them sees another die
        for program in self.programs():
            program.kill()
        shutil.rmtree(self.runtime)
        self.runtime.mkdir()

    def ask(self, command: str) -> str:
        return run(self.setup.build / "holdfast", "--socket", self.socket, command)
