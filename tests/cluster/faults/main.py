"""The fault test: locks between hosts under faults, with a check of the history afterwards."""

import argparse
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from checker import Checker
from faults import FAULTS, Scene
from history import History, now_ns
from hosts import Setup
from programs import Failure
from world import World

SHOWN_VIOLATIONS = 20


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build directory")
    add("faults", nargs="*", metavar="FAULT",
        help="inject these once, in order; A+B is two at once. They are: " + ", ".join(FAULTS))
    add("--seconds", type=float, default=60, help="else begin random faults for this long (60)")
    add("--seed", type=int, default=random.randrange(10**6), help="for the faults and the clients")
    add("--members", type=int, choices=[1, 3, 5], default=3, help="of etcd (3)")
    add("--hosts", type=int, choices=range(2, 9), default=3, metavar="2..8", help="(3)")
    add("--ttl", type=float, default=4, help="in seconds (4)")
    add("--longest", type=float, default=2, help="the longest fault, as a multiple of the ttl (2)")
    add("--allow-lapses", action="store_true",
        help="for a loaded machine: a host may lose its keys without a fault")
    add("--bug", choices=["early-grant", "late-lapse", "stale-token"],
        help="seed this bug in holdfast-etcd")
    add("--keep", action="store_true", help="keep the history and logs of a run that passes")
    options = parser.parse_intermixed_args()
    for name in (name for names in options.faults for name in names.split("+")):
        if name not in FAULTS:
            parser.error(f"there is no fault {name!r}; --help lists them")
        if FAULTS[name].least_members > options.members:
            parser.error(f"{name} needs --members {FAULTS[name].least_members}")
    if not (options.ttl >= 1 and options.longest >= 0):
        parser.error("--ttl must be at least 1, and --longest at least 0")
    if not (options.build / "tests/cluster/faults/client").exists():
        parser.error(f"the programs are missing: run make -C {options.build} fault-programs")
    return options


def random_faults(options: argparse.Namespace, chance: random.Random) -> Iterator[list[str]]:
    """Every fault once in a random order, again and again. Some get a second beside them."""
    deadline = time.monotonic() + options.seconds
    names = [name for name, fault in FAULTS.items() if fault.least_members <= options.members]
    of_hosts = [name for name in names if FAULTS[name].group == "host"]
    while True:
        for name in chance.sample(names, len(names)):
            if time.monotonic() >= deadline:
                return
            if FAULTS[name].group == "etcd" and chance.random() < 0.4:
                yield [chance.choice(of_hosts), name]
            else:
                yield [name]


def inject_faults(world: World, options: argparse.Namespace, began_ns: int) -> None:
    chance = random.Random(options.seed)
    calm_s = 0 if options.allow_lapses else options.ttl / 2
    world.recover(calm_s)
    for names in [names.split("+") for names in options.faults] or random_faults(options, chance):
        host = chance.choice(world.hosts)
        duration_s = chance.uniform(0.05, 1) * options.longest * options.ttl
        print(f"{(now_ns() - began_ns) / 1e9:8.3f}  {'+'.join(names)} for {duration_s:.1f} s "
              f"({host.name})", flush=True)
        with ExitStack() as stack:
            for name in names:
                scene = Scene(name, world, chance, host, duration_s)
                stack.enter_context(FAULTS[name].inject(scene))
            time.sleep(duration_s)
        world.recover(calm_s)
    world.wind_down()


def describe_hosts(world: World) -> None:
    """Leaves each host's view beside the logs, for whoever looks into a failure."""
    for host in world.hosts:
        with (world.history.directory / f"{host.name}.view").open("w") as file:
            for command in "cluster", "locks", "sessions":
                try:
                    print(host.ask(command), file=file)
                except (Failure, subprocess.TimeoutExpired) as failure:
                    print(failure, file=file)


def run_world(options: argparse.Namespace, history: History, began_ns: int) -> bool:
    setup = Setup(options.build.resolve(), history, random.Random(options.seed), options.ttl,
                  options.bug)
    world = None
    try:
        world = World(setup, options.members, options.hosts)
        inject_faults(world, options, began_ns)
        return True
    except (Failure, subprocess.TimeoutExpired) as failure:
        print(f"{(now_ns() - began_ns) / 1e9:8.3f}  FAILED: {failure}", flush=True)
        if world is not None:
            describe_hosts(world)
        return False
    finally:
        for program in world.programs() if world else []:
            program.discard()


def judge(options: argparse.Namespace, history: History, began_ns: int) -> bool:
    checker = Checker(options.allow_lapses)
    violations = checker.check(history.events())
    for time_ns, rule, text in violations[:SHOWN_VIOLATIONS]:
        print(f"{(time_ns - began_ns) / 1e9:8.3f}  VIOLATION of {rule}: {text} (at {time_ns})")
    for rule in sorted({violation.rule for violation in violations}):
        print(f"broken: {rule}, {sum(v.rule == rule for v in violations)} times")
    print(", ".join(f"{count} {what}" for what, count in checker.counts.most_common()))
    print(f"longest recovery: {checker.longest_recovery_ns / 1e9:.1f} s")
    return not violations


def main() -> int:
    options = parse_options()
    if os.getpid() != 1:
        sys.exit("main.py changes the network and mounts of its namespaces: start it through run")
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    # The checker has the file of every client open at once.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    history = History(Path(tempfile.mkdtemp(prefix="holdfast-faults.")))
    began_ns = now_ns()
    keep = options.keep
    print(f"seed {options.seed}, members {options.members}, hosts {options.hosts}, "
          f"ttl {options.ttl:g} s", flush=True)
    try:
        has_finished = run_world(options, history, began_ns)
        has_passed = judge(options, history, began_ns) and has_finished
        keep = keep or not has_passed
        print("PASSED" if has_passed else "FAILED")
        return 0 if has_passed else 1
    finally:
        if keep:
            print(f"The history and the logs are in {history.directory}.")
        else:
            shutil.rmtree(history.directory)


if __name__ == "__main__":
    sys.exit(main())
