"""A small bank that keeps its data in files, served by any number of workers and threads.

    mkdir data
    BANK_DIR=data holdfastd --private -- \\
        gunicorn --preload --workers 4 --threads 4 --bind unix:bank.sock bank:application
    curl --unix-socket bank.sock -d 25 http://bank/deposit/alice

    POST /deposit/ACCOUNT     adds the amount in the body, under the account's lock
    POST /statement/ACCOUNT   prints the balance on one of two printers, shared by a semaphore
    GET  /rates               gives a slow result from a cache, which only one request refills

A worker may be killed at any moment. Its locks pass on, and the next holder mends the account.
"""

import os
import re
import time
import uuid
from pathlib import Path

import holdfast

DATA = Path(os.environ["BANK_DIR"])
RATES_LIFETIME_SECONDS = 600

# These only describe locks, so it is fine to make them before gunicorn forks its workers.
PRINTERS = holdfast.Semaphore("bank/printers", 2, timeout=30)
RATES_REFILL = holdfast.Lock("bank/rates", timeout=30)


def append(name, line):
    with open(DATA / name, "a") as file:
        file.write(line + "\n")


def read(name, default):
    try:
        return (DATA / name).read_text()
    except FileNotFoundError:
        return default


def account_lock(account, mode):
    return holdfast.Lock(f"bank/account/{account}", mode, timeout=30, robust=True)


def balance_of(account, held):
    """The ledger is the truth. The balance file is a copy, which a death can leave stale."""
    if held.abandoned:
        entries = read(f"{account}.ledger", "").splitlines()
        return sum(int(entry.split()[0]) for entry in entries)
    return int(read(f"{account}.balance", "0"))


def deposit(account, amount):
    with account_lock(account, holdfast.EXCLUSIVE) as held:
        balance = balance_of(account, held) + amount
        append(f"{account}.ledger", f"{amount} {balance}")
        time.sleep(0.002)  # Stands for slow work, such as telling the customer.
        (DATA / f"{account}.balance").write_text(str(balance))
        if held.abandoned:
            held.mark_consistent()
    return str(balance)


def print_statement(account):
    with account_lock(account, holdfast.SHARE) as held:
        balance = balance_of(account, held)
    job = uuid.uuid4().hex
    with PRINTERS as printer:
        append(f"printer-{printer}", f"{job} Statement for {account}")
        time.sleep(0.002)
        append(f"printer-{printer}", f"{job} Balance: {balance}")
    return f"printer {printer}"


def cached_rates():
    try:
        if time.time() - (DATA / "rates").stat().st_mtime < RATES_LIFETIME_SECONDS:
            return (DATA / "rates").read_text()
    except FileNotFoundError:
        pass
    return None


def rates():
    if (cached := cached_rates()) is not None:
        return cached
    with RATES_REFILL:
        # All who missed the cache queue here. The first refills it, and the rest find it full.
        if (cached := cached_rates()) is not None:
            return cached
        append("rates.log", f"fetched by process {os.getpid()}")
        time.sleep(0.1)  # Stands for a slow service.
        fetched = "EUR 1.09"
        (DATA / "rates.new").write_text(fetched)
        (DATA / "rates.new").replace(DATA / "rates")
        return fetched


def route(environ):
    request = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}"
    if request == "GET /rates":
        return "200 OK", rates()
    if match := re.fullmatch(r"POST /statement/([a-z]{1,32})", request):
        return "200 OK", print_statement(match[1])
    if match := re.fullmatch(r"POST /deposit/([a-z]{1,32})", request):
        amount = environ["wsgi.input"].read(10)
        if not re.fullmatch(rb"[0-9]{1,9}", amount):
            return "400 Bad Request", "the body must be an amount of 1 to 9 digits"
        return "200 OK", deposit(match[1], int(amount))
    return "404 Not Found", "try POST /deposit/NAME, POST /statement/NAME or GET /rates"


def application(environ, start_response):
    try:
        status, text = route(environ)
    except holdfast.Timeout:
        status, text = "503 Service Unavailable", "busy: try again"
    body = f"{text}\n".encode()
    start_response(status, [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))])
    return [body]
