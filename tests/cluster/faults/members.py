"""The members of the etcd cluster, and what an operator does to them."""

import http.client
import json
import shutil
from pathlib import Path
from typing import Any

from network import Network, Node
from programs import Program, run, wait_until

CLIENT_PORT, PEER_PORT = 23790, 23800


class Member:
    def __init__(self, node: Node, directory: Path) -> None:
        self.node = node
        self.program = Program(node.name, directory)
        self.data = directory / node.name
        self.url = f"http://{node.address}:{CLIENT_PORT}"
        self.peer_url = f"http://{node.address}:{PEER_PORT}"

    def call(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """The answer, which is empty if there is none or it is an error."""
        connection = http.client.HTTPConnection(self.node.address, CLIENT_PORT, timeout=1)
        try:
            connection.request("POST", "/v3/" + path, json.dumps(request))
            response = connection.getresponse()
            return dict(json.load(response)) if response.status == 200 else {}
        except (OSError, http.client.HTTPException):
            return {}
        finally:
            connection.close()

    def revision(self) -> int:
        """0 unless the member is in touch with a quorum."""
        return int(self.call("kv/range", {"key": "AA=="}).get("header", {}).get("revision", 0))

    def is_leader(self) -> bool:
        status = self.call("maintenance/status", {})
        return "leader" in status and status["leader"] == status["header"]["member_id"]


class Etcd:
    def __init__(self, network: Network, size: int, directory: Path) -> None:
        self.members = [Member(network.add(f"etcd{n + 1}"), directory) for n in range(size)]
        self.nodes = [member.node for member in self.members]
        self.snapshot = directory / "snapshot.db"

    def identity(self, member: Member) -> list[str]:
        cluster = ",".join(f"{each.node.name}={each.peer_url}" for each in self.members)
        return [f"--name={member.node.name}", f"--data-dir={member.data}",
                f"--initial-cluster={cluster}", f"--initial-advertise-peer-urls={member.peer_url}"]

    def revive(self) -> None:
        """Starts the members that are down, and waits until all serve."""
        # A lone member has nobody to wait for in an election.
        timing = ["--heartbeat-interval=20", "--election-timeout=100"] * (len(self.members) == 1)
        for member in self.members:
            if member.program.process is None:
                member.program.start([
                    *member.node.enter, "etcd", *self.identity(member), *timing, "--logger=zap",
                    f"--listen-peer-urls={member.peer_url}", f"--listen-client-urls={member.url}",
                    f"--advertise-client-urls={member.url}", "--auto-compaction-retention=5m"])
        for member in self.members:
            member.program.require_running()
            wait_until(f"{member.node.name} to serve", member.revision)

    def leader(self) -> Member:
        leaders: list[Member] = []

        def find() -> bool:
            leaders[:] = filter(Member.is_leader, self.members)
            return len(leaders) == 1

        wait_until("etcd to have one leader", find)
        return leaders[0]

    def compact(self) -> None:
        def compact_all() -> object:
            leader = self.leader()
            # etcd refuses to compact at the same revision twice, so make a new one.
            answer = leader.call("kv/put", {"key": "AQ=="})
            return answer and leader.call("kv/compaction",
                                          {"revision": answer["header"]["revision"]})

        wait_until("a compaction", compact_all)

    def save(self) -> None:
        run("etcdctl", f"--endpoints={self.leader().url}", "--dial-timeout=30s", "snapshot", "save",
            self.snapshot)

    def restore(self) -> None:
        """Leaves every member down, with the data of the last snapshot."""
        for member in self.members:
            member.program.kill()
        for member in self.members:
            shutil.rmtree(member.data)
            run("etcdctl", "snapshot", "restore", self.snapshot, *self.identity(member))
