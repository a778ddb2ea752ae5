"""Reads a history, and reports each broken promise. It knows nothing of how locks are granted."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from history import DRIVER, Event, host_of

# From PostgreSQL's manual, and not from the product, whose table could be wrong.
CONFLICTS = {1: {8}, 2: {7, 8}, 3: {5, 6, 7, 8}, 4: {4, 5, 6, 7, 8}, 5: {3, 4, 6, 7, 8},
             6: {3, 4, 5, 6, 7, 8}, 7: {2, 3, 4, 5, 6, 7, 8}, 8: {1, 2, 3, 4, 5, 6, 7, 8}}
NEVER = 2**63


class Violation(NamedTuple):
    time_ns: int
    rule: str
    text: str


@dataclass
class Hold:
    """One mode of a key in one session. It was surely held from granted_ns until ended_ns."""
    client: str
    mode: int
    asked_ns: int
    granted_ns: int
    ended_ns: int = NEVER
    promised_ns: int = 0  # the latest time that hf_fence vouched for
    count: int = 1

    @property
    def vouched_ns(self) -> int:
        return min(self.promised_ns, self.ended_ns)


@dataclass
class Holding:
    """All that one session has of one key, from its first grant until its last unlock."""
    sound_ns: int  # when it was last known not to have lapsed
    holds: dict[int, Hold] = field(default_factory=dict)
    has_gained: bool = True  # a mode, since the last token
    has_lapsed: bool = False


class HighestTokens:
    """Of one key and mode. Two sessions' are enough to give the highest of all sessions but one."""

    def __init__(self) -> None:
        self.tokens: dict[str, int] = {}

    def add(self, client: str, token: int) -> None:
        self.tokens[client] = max(token, self.tokens.get(client, 0))
        if len(self.tokens) > 2:
            del self.tokens[min(self.tokens, key=self.tokens.__getitem__)]

    def without(self, client: str) -> tuple[int, str]:
        return max(((token, other) for other, token in self.tokens.items() if other != client),
                   default=(0, ""))


def overlap(earlier: Hold, later: Hold) -> bool:
    """Whether two holds of a key break exclusion. The earlier was seen to be granted first."""
    if earlier.client == later.client or later.mode not in CONFLICTS[earlier.mode]:
        return False
    if host_of(earlier.client) == host_of(later.client):
        return later.granted_ns < earlier.ended_ns  # even a lapsed hold blocks local rivals
    # Without a fence, the later one may be an old grant whose client was slow to write it down.
    is_later = later.promised_ns > 0 or later.asked_ns > earlier.granted_ns
    return is_later and later.granted_ns < earlier.vouched_ns


class Checker:
    def __init__(self, allow_lapses: bool = False) -> None:
        self.allow_lapses = allow_lapses
        self.violations: list[Violation] = []
        self.counts: Counter[str] = Counter()
        self.longest_recovery_ns = 0

        self.holdings: dict[str, dict[str, Holding]] = {}  # by live client and key
        self.holds: dict[str, list[Hold]] = defaultdict(list)  # by key, in the order of grants
        self.highest: dict[tuple[str, int], HighestTokens] = defaultdict(HighestTokens)
        self.last_token: dict[tuple[str, str], int] = {}  # by client and key
        self.excused_until_ns: dict[str, int] = defaultdict(int)  # lapses, by host
        self.healed_ns = 0
        self.stalled: set[str] = set()  # clients that have made no progress since then

    def check(self, events: Iterable[Event]) -> list[Violation]:
        for event in events:
            # A client may write a little more between the driver's "kill" and its death.
            if event.who == DRIVER or event.who in self.holdings:
                getattr(self, "on_" + event.what)(event, *event.words)
        for key, holds in self.holds.items():
            self.check_exclusion(key, holds)
        return sorted(self.violations)

    def report(self, time_ns: int, rule: str, text: str) -> None:
        self.violations.append(Violation(time_ns, rule, text))

    def check_exclusion(self, key: str, holds: list[Hold]) -> None:
        current: list[Hold] = []
        for hold in holds:
            current = [other for other in current if other.ended_ns > hold.granted_ns]
            for other in current:
                if overlap(other, hold):
                    self.report(hold.granted_ns, "exclusion",
                                f"{hold.client} got {key} in mode {hold.mode}, while "
                                f"{other.client} had mode {other.mode}")
            current.append(hold)
        self.counts["moves between hosts"] += sum(
            host_of(a.client) != host_of(b.client) and b.mode in CONFLICTS[a.mode]
            for a, b in zip(holds, holds[1:]))

    def check_token(self, event: Event, key: str, holding: Holding, token: int) -> None:
        last = self.last_token.get((event.who, key), 0)
        if token <= last if holding.has_gained else token != last:
            self.report(event.time_ns, "token",
                        f"{event.who}'s token for {key} went from {last} to {token} "
                        f"{'with' if holding.has_gained else 'without'} a new mode")
        if holding.has_gained:
            rivals = set().union(*(CONFLICTS[mode] for mode in holding.holds))
            highest, other = max(self.highest[key, mode].without(event.who) for mode in rivals)
            if token <= highest:
                self.report(event.time_ns, "token",
                            f"{event.who} got {key} with token {token}, after {other} had a "
                            f"conflicting mode with {highest}")
            for mode in holding.holds:
                self.highest[key, mode].add(event.who, token)
        self.last_token[event.who, key] = token
        holding.has_gained = False

    def note_lapse(self, event: Event, key: str, holding: Holding) -> None:
        if holding.has_lapsed:
            return
        holding.has_lapsed = True
        self.counts["lapses"] += 1
        if not self.allow_lapses and holding.sound_ns > self.excused_until_ns[host_of(event.who)]:
            self.report(event.time_ns, "needless lapse",
                        f"{event.who} lost {key}, though no fault kept its host out of touch")

    def end_client(self, client: str, time_ns: int) -> None:
        self.stalled.discard(client)
        for holding in self.holdings.pop(client, {}).values():
            for hold in holding.holds.values():
                hold.ended_ns = time_ns

    # The clients' events

    def on_lock(self, event: Event, key: str, mode: str, status: str, asked_ns: str) -> None:
        holdings = self.holdings[event.who]
        self.counts[status] += 1
        if key in holdings and holdings[key].has_lapsed and status != "lapsed":
            self.report(event.time_ns, "lapse", f"{event.who} asked for {key} after it had "
                        f"lapsed, and the answer was {status}")
        if status == "ok":
            holding = holdings.setdefault(key, Holding(sound_ns=int(asked_ns)))
            if int(mode) in holding.holds:
                holding.holds[int(mode)].count += 1
            else:
                hold = Hold(event.who, int(mode), int(asked_ns), event.time_ns)
                holding.holds[hold.mode] = hold
                holding.has_gained = True
                self.holds[key].append(hold)
        elif status == "lapsed" and key in holdings:
            self.note_lapse(event, key, holdings[key])
        elif status == "deadlock" and not key.startswith("free-"):
            self.report(event.time_ns, "false deadlock",
                        f"{event.who} was a victim for {key}, which all take in order")
        elif status == "busy" and len(self.holdings) == 1:
            self.report(event.time_ns, "false busy",
                        f"{event.who} found {key} busy, though it is the only client")

    def on_fence(self, event: Event, key: str, status: str, token: str, valid_ms: str) -> None:
        holding = self.holdings[event.who][key]
        if status != "ok":
            self.note_lapse(event, key, holding)
            return
        if holding.has_lapsed:
            self.report(event.time_ns, "lapse", f"{event.who}'s {key} came back after a lapse")
        holding.sound_ns = event.time_ns
        for hold in holding.holds.values():
            hold.promised_ns = max(hold.promised_ns, event.time_ns + int(valid_ms) * 1_000_000)
        self.check_token(event, key, holding, int(token))

    def on_unlock(self, event: Event, key: str, mode: str) -> None:
        holds = self.holdings[event.who][key].holds
        holds[int(mode)].count -= 1
        if holds[int(mode)].count == 0:
            holds.pop(int(mode)).ended_ns = event.time_ns
        if not holds:
            del self.holdings[event.who][key]

    def on_progress(self, event: Event, began_ns: str) -> None:
        if event.who in self.stalled and int(began_ns) >= self.healed_ns:
            self.stalled.remove(event.who)
            self.longest_recovery_ns = max(self.longest_recovery_ns, event.time_ns - self.healed_ns)

    def on_exit(self, event: Event) -> None:
        self.end_client(event.who, event.time_ns)

    # The driver's events

    def on_start(self, event: Event, client: str) -> None:
        self.holdings[client] = {}

    def on_kill(self, event: Event, client: str) -> None:
        self.end_client(client, event.time_ns)

    def on_fault(self, event: Event, name: str, *hosts: str) -> None:
        self.counts["faults"] += 1
        self.stalled.clear()
        self.excused_until_ns.update(dict.fromkeys(hosts, NEVER))

    def on_heal(self, event: Event) -> None:
        self.healed_ns = event.time_ns
        self.stalled = set(self.holdings)

    def on_calm(self, event: Event) -> None:
        if self.stalled:
            self.report(event.time_ns, "progress",
                        f"{', '.join(sorted(self.stalled))} did not go on in the "
                        f"{(event.time_ns - self.healed_ns) / 1e9:.0f} s after the fault healed")
        for host, until_ns in self.excused_until_ns.items():
            self.excused_until_ns[host] = min(until_ns, event.time_ns)
