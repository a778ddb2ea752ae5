"""Everything that a run starts."""

import time

from hosts import Host, Setup
from members import Etcd
from network import Network
from programs import Program, wait_until


class World:
    def __init__(self, setup: Setup, members: int, hosts: int) -> None:
        self.setup, self.history, self.ttl_s = setup, setup.history, setup.ttl_s
        self.network = Network()
        self.etcd = Etcd(self.network, members, setup.history.directory)
        urls = [member.url for member in self.etcd.members]
        # Each host prefers another member, and has a standby for the next host's leader.
        self.hosts = [Host(self.network.add(f"host{n + 1}"), setup,
                           endpoints=urls[n % members:] + urls[:n % members],
                           rival_seat=f"seat-host{(n + 1) % hosts + 1}") for n in range(hosts)]

    def programs(self) -> list[Program]:
        return [program for host in self.hosts for program in host.programs()] + \
               [member.program for member in self.etcd.members]

    def recover(self, calm_s: float) -> None:
        """Starts what is down, waits until every client has gone on, and then for calm_s more."""
        self.etcd.revive()
        for host in self.hosts:
            host.revive()
        healed_ns = self.history.record("heal")
        stalled = [client.name for host in self.hosts for client in host.clients.values()]

        def all_go_on() -> bool:
            for program in self.programs():
                program.require_running()
            stalled[:] = [name for name in stalled
                          if not self.history.has_progressed(name, healed_ns)]
            return not stalled

        try:
            wait_until("every client to go on", all_go_on)
            time.sleep(calm_s)
        finally:
            self.history.record("calm")

    def outlive(self, lost: Host) -> None:
        """Waits until the other hosts have taken the keys of one that is out of touch."""
        others = [host for host in self.hosts if host is not lost]
        others[0].play_once("heir", lost.seat)
        others[-1].play_once("sweeper")

    def wind_down(self) -> None:
        """With the clients gone, no key is busy, the tables are sound and all stop cleanly."""
        for host in self.hosts:
            for client in host.clients.values():
                client.kill()
        for role in "sweeper", "trier":
            for host in self.hosts:
                host.play_once(role)
        for host in self.hosts:
            host.ask("verify")
            host.keeper.terminate()
            host.daemon.terminate()
