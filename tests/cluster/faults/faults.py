"""The faults. Each is a generator that does its harm, yields while that lasts, and undoes it.

Programs that it has ended are started again by World.recover. It first names the hosts that may
lose their keys; a lapse on any other is a violation.
"""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from random import Random

from history import now_ns
from hosts import Host
from network import between
from programs import Program, wait_until
from world import World


@dataclass
class Scene:
    """One fault's view of the run."""
    name: str
    world: World
    random: Random
    host: Host  # the victim, for a fault that needs one
    duration_s: float

    def begin(self, losers: Iterable[Host] = ()) -> None:
        self.world.history.record("fault", self.name, *(host.name for host in losers))


@dataclass
class Fault:
    inject: Callable[[Scene], AbstractContextManager[None]]
    group: str  # a fault of "etcd" and one of a "host" may be combined; one that is "alone" not
    least_members: int


Harm = Callable[[Scene], Iterator[None]]
FAULTS: dict[str, Fault] = {}


def fault(group: str, least_members: int = 1) -> Callable[[Harm], Harm]:
    def register(harm: Harm) -> Harm:
        FAULTS[harm.__name__.replace("_", "-")] = Fault(contextmanager(harm), group, least_members)
        return harm
    return register


@contextmanager
def stopped(*programs: Program | Host) -> Iterator[None]:
    for program in programs:
        program.send(signal.SIGSTOP)
    yield
    for program in programs:
        program.send(signal.SIGCONT)


# etcd, and the network between its members

@fault("etcd")
def kill_leader(scene: Scene) -> Iterator[None]:
    scene.begin(scene.world.hosts)
    scene.world.etcd.leader().program.kill()
    yield


@fault("etcd")
def stop_leader(scene: Scene) -> Iterator[None]:
    scene.begin(scene.world.hosts)
    with stopped(scene.world.etcd.leader().program):
        yield


@fault("etcd")
def stall_leader_disk(scene: Scene) -> Iterator[None]:
    scene.begin(scene.world.hosts)
    leader = scene.world.etcd.leader().program.process
    assert leader is not None
    strace = Program("strace", scene.world.history.directory)
    strace.start(["strace", "-f", "-qq", "-p", str(leader.pid), "--trace=fdatasync,fsync",
                  "--signal=none",
                  f"--inject=fdatasync,fsync:delay_enter={scene.duration_s * 1e6:.0f}"])
    yield
    strace.kill()  # which lets the delayed calls go on


@fault("etcd", least_members=3)
def lose_quorum(scene: Scene) -> Iterator[None]:
    scene.begin(scene.world.hosts)
    members = scene.world.etcd.members
    for member in scene.random.sample(members, len(members) // 2 + 1):
        member.program.kill()
    yield


@fault("etcd", least_members=3)
def isolate_leader(scene: Scene) -> Iterator[None]:
    """Hosts still reach it."""
    scene.begin(scene.world.hosts)
    etcd = scene.world.etcd
    with scene.world.network.cut(between([etcd.leader().node], etcd.nodes)):
        yield


@fault("etcd", least_members=3)
def cut_leader_from_follower(scene: Scene) -> Iterator[None]:
    scene.begin(scene.world.hosts)
    leader = scene.world.etcd.leader().node
    follower = scene.random.choice([node for node in scene.world.etcd.nodes if node is not leader])
    with scene.world.network.cut(between([leader], [follower])):
        yield


@fault("etcd", least_members=3)
def split_brain(scene: Scene) -> Iterator[None]:
    """The leader and one host are on one side, and the rest on the other."""
    world = scene.world
    scene.begin(world.hosts)
    minority = [world.etcd.leader().node, scene.host.node]
    everyone = world.etcd.nodes + [host.node for host in world.hosts]
    with world.network.cut(between(minority, [n for n in everyone if n not in minority])):
        yield


@fault("etcd")
def compact(scene: Scene) -> Iterator[None]:
    """At its end too, when a host that another fault has held up is furthest behind."""
    scene.begin()
    scene.world.etcd.compact()
    yield
    scene.world.etcd.compact()


def back_up(scene: Scene) -> None:
    scene.begin(scene.world.hosts)
    scene.world.etcd.save()
    for host in scene.world.hosts:
        host.play_once("sweeper")  # so that each has seen revisions that will be lost


@fault("alone")
def restore(scene: Scene) -> Iterator[None]:
    """By the steps in docs/cluster.md."""
    world, first = scene.world, scene.host
    back_up(scene)
    yield
    for host in world.hosts:
        host.keeper.terminate()
    time.sleep(world.ttl_s)
    world.etcd.restore()
    world.etcd.revive()
    first.start_keeper()
    wait_until(f"{first.name} to notice the restore", first.keeper.has_exited)
    first.follow_advice()
    first.start_keeper()
    first.play_once("sweeper")


@fault("alone")
def restore_under_hosts(scene: Scene) -> Iterator[None]:
    """Nobody stops them first."""
    world = scene.world
    back_up(scene)
    yield
    world.etcd.restore()
    restored_ns = now_ns()
    world.etcd.revive()
    # A host stops, unless others' writes have made up for the lost revisions by the time it looks.
    for host in world.hosts:
        wait_until(f"{host.name} to notice the restore",
                   lambda: host.keeper.has_exited() or host.has_swept(restored_ns))
        if host.keeper.has_exited():
            host.follow_advice()


# One host

@fault("host")
def isolate_host(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    with scene.world.network.cut(between([scene.host.node], scene.world.etcd.nodes)):
        yield


@fault("host")
def deafen_host(scene: Scene) -> Iterator[None]:
    """Its requests are applied, and it is not told."""
    scene.begin([scene.host])
    with scene.world.network.cut((node, scene.host.node) for node in scene.world.etcd.nodes):
        yield


@fault("host", least_members=3)
def cut_host_from_member(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    with scene.world.network.cut(between([scene.host.node],
                                         [scene.random.choice(scene.world.etcd.nodes)])):
        yield


@fault("alone")
def lose_host(scene: Scene) -> Iterator[None]:
    """It is cut off until the others have taken its keys."""
    with FAULTS["isolate-host"].inject(scene):
        scene.world.outlive(scene.host)
        yield


@fault("host")
def pause_host(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    with stopped(scene.host):
        yield


@fault("host")
def crash_host(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    scene.host.crash()
    yield


@fault("host")
def kill_holdfast_etcd(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    scene.host.keeper.kill()
    yield


@fault("host")
def stop_holdfast_etcd(scene: Scene) -> Iterator[None]:
    scene.begin([scene.host])
    with stopped(scene.host.keeper):
        yield


@fault("alone")
def restart_holdfast_etcd(scene: Scene) -> Iterator[None]:
    scene.begin()
    scene.random.choice([Program.kill, Program.terminate])(scene.host.keeper)
    scene.host.start_keeper()
    yield


@fault("host")
def kill_holdfastd(scene: Scene) -> Iterator[None]:
    scene.begin()
    scene.host.daemon.kill()
    yield


@fault("host")
def stop_holdfastd(scene: Scene) -> Iterator[None]:
    scene.begin()
    with stopped(scene.host.daemon):
        yield


@fault("host")
def kill_clients(scene: Scene) -> Iterator[None]:
    scene.begin()
    for _ in range(10):
        host = scene.random.choice(scene.world.hosts)
        scene.random.choice(list(host.clients.values())).kill()
        host.start_clients()
        time.sleep(scene.random.uniform(0, 0.1))
    yield


@fault("host")
def stop_clients(scene: Scene) -> Iterator[None]:
    scene.begin()
    clients = [client for host in scene.world.hosts for client in host.clients.values()]
    with stopped(*scene.random.sample(clients, 3)):
        yield
