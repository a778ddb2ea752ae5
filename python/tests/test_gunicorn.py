"""The bank of examples/gunicorn, under gunicorn, while its workers are killed."""

import collections
import http.client
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import LONG, spawn, tool, until

pytest.importorskip("gunicorn", reason="needs gunicorn")

EXAMPLE = Path(__file__).parents[2] / "examples" / "gunicorn"
ACCOUNTS = "alice", "bob"


@pytest.fixture
def ask(daemon, tmp_path):
    address = os.path.join(os.path.dirname(daemon), "bank.sock")

    def request(method, path, body=None):
        connection = http.client.HTTPConnection("bank")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.settimeout(LONG)
            connection.sock.connect(address)
            connection.request(method, path, body, {"Connection": "close"})
            with connection.getresponse() as response:
                assert response.status == 200
                return response.read().decode().strip()

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", "--preload", "--workers=3", "--threads=4",
             f"--bind=fd://{listener.fileno()}", f"--chdir={EXAMPLE}", "--graceful-timeout=1",
             "bank:application"],
            env={**os.environ, "BANK_DIR": str(tmp_path), "HOME": str(tmp_path)},
            pass_fds=[listener.fileno()],
        )
    with server:
        yield request
        server.terminate()


def test_the_bank_stays_right_while_workers_are_killed(ask, tmp_path):
    stampede = [spawn(ask, "GET", "/rates") for _ in range(12)]
    assert {request.result(LONG) for request in stampede} == {"EUR 1.09"}
    assert len((tmp_path / "rates.log").read_text().splitlines()) == 1

    stop, confirmed, killed = threading.Event(), [], set()

    def customer(account):
        for _ in range(10000):
            if stop.is_set():
                break
            try:
                confirmed.append((account, int(ask("POST", f"/deposit/{account}", b"1"))))
                ask("POST", f"/statement/{account}")
            except (ConnectionError, http.client.HTTPException):
                pass

    def kill_a_writer():
        for row in tool("locks"):
            if row["granted"] and "account" in row["key"] and row["pid"] not in killed:
                killed.add(row["pid"])
                os.kill(row["pid"], signal.SIGKILL)
                return True
        return False

    customers = [spawn(customer, account) for account in ACCOUNTS * 5]
    try:
        for _ in range(5):
            until(kill_a_writer)
            enough = len(confirmed) + 30
            until(lambda: len(confirmed) >= enough)
    finally:
        stop.set()
    for future in customers:
        future.result(LONG)

    assert max(collections.Counter(confirmed).values()) == 1
    for account in ACCOUNTS:
        balance = int(ask("POST", f"/deposit/{account}", b"1"))
        ledger = (tmp_path / f"{account}.ledger").read_text().splitlines()
        assert ledger == [f"1 {total}" for total in range(1, balance + 1)]
    assert {path.name for path in tmp_path.glob("printer-*")} <= {"printer-0", "printer-1"}
    for path in tmp_path.glob("printer-*"):
        for before, line in itertools.pairwise(path.read_text().splitlines()):
            assert "Balance" not in line or before.split()[0] == line.split()[0]
    until(lambda: not any(row["granted"] for row in tool("locks")))
