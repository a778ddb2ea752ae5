"""A network namespace for each node, joined by the driver's own, which routes between them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import run


class Node:
    def __init__(self, name: str, number: int) -> None:
        self.name = name
        self.address = f"192.0.2.{4 * number + 2}"
        self.enter = ["nsenter", f"--net=/run/netns/{name}"]
        router = f"192.0.2.{4 * number + 1}"
        run("ip", "-batch", "-", input=f"""
            netns add {name}
            link add name {name} type veth peer name eth0 netns {name}
            address add {router}/30 dev {name}
            link set dev {name} up
            """)
        run(*self.enter, "ip", "-batch", "-", input=f"""
            link set dev lo up
            address add {self.address}/30 dev eth0
            link set dev eth0 up
            route add default via {router}
            """)


Link = tuple[Node, Node]  # from, to


def between(these: Iterable[Node], those: Iterable[Node]) -> list[Link]:
    links = [(this, that) for that in those for this in these]
    return links + [(that, this) for this, that in links]


class Network:
    """The driver's packets are not forwarded, so it reaches every node whatever is cut."""

    def __init__(self) -> None:
        self.nodes = 0
        self.cuts = 0
        run("mount", "-t", "tmpfs", "tmpfs", "/run")  # for the names of the namespaces
        run("ip", "link", "set", "dev", "lo", "up")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")

    def add(self, name: str) -> Node:
        self.nodes += 1
        return Node(name, self.nodes)

    @contextmanager
    def cut(self, links: Iterable[Link]) -> Iterator[None]:
        """Drops the packets on those links, and tells neither end."""
        self.cuts += 1
        table = f"cut{self.cuts}"
        rules = "".join(f"ip saddr {a.address} ip daddr {b.address} drop; " for a, b in links)
        run("nft", "-f", "-", input=f"table ip {table} {{ chain forward {{ "
            f"type filter hook forward priority 0; {rules} }}; }}\n")
        yield
        run("nft", "delete", "table", "ip", table)
