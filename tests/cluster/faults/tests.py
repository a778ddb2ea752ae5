"""The checker on made-up histories, the seeded bugs, and a short run with one member."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from checker import Checker
from history import parse

A, A2, B = "host1.worker.1", "host1.worker.2", "host2.worker.3"
MS = 1_000_000


def broken(*events):
    """The rules that a history breaks. Its events are tuples, with times in milliseconds."""
    starts = [(0, "driver", f"start {client}") for client in (A, A2, B)]
    ordered = sorted(starts + [event for group in events for event in group], key=lambda e: e[0])
    lines = [f"{time * MS} {who} {text}\n" for time, who, text in ordered]
    return [violation.rule for violation in Checker().check(parse(lines))]


def lock(time, who, mode=7, status="ok", asked=None, key="ordered-0"):
    return [(time, who, f"lock {key} {mode} {status} {(time if asked is None else asked) * MS}")]


def fence(time, who, token, valid=1000):
    return [(time, who, f"fence ordered-0 ok {token} {valid}")]


def take(time, who, token, mode=7, valid=1000):
    return lock(time, who, mode) + fence(time, who, token, valid)


def lapse(time, who):
    return [(time, who, "fence ordered-0 lapsed 0 0")]


def unlock(time, who, mode=7):
    return [(time, who, f"unlock ordered-0 {mode}")]


def driver(time, text):
    return [(time, "driver", text)]


class Histories(unittest.TestCase):
    def test_holds_in_turn_pass(self):
        self.assertEqual(broken(take(1, A, 1), unlock(2, A), take(3, B, 2)), [])

    def test_only_conflicting_modes_may_not_overlap(self):
        conflicts = {(a, b) for a in range(1, 9) for b in range(1, 9)
                     if broken(take(1, A, 1, a), take(2, B, 2, b)) == ["exclusion"]}
        self.assertEqual(len(conflicts), 38)
        self.assertEqual(conflicts, {(b, a) for a, b in conflicts})
        self.assertIn((3, 5), conflicts)
        self.assertNotIn((5, 5), conflicts)

    def test_a_hold_counts_for_as_long_as_it_is_vouched_for(self):
        self.assertEqual(broken(take(1, A, 1, valid=10), take(10, B, 2)), ["exclusion"])
        self.assertEqual(broken(take(1, A, 1, valid=10), take(12, B, 2)), [])

    def test_a_later_fence_vouches_for_the_time_before_it(self):
        self.assertIn("exclusion", broken(take(1, A, 1, valid=10), take(20, B, 2), unlock(21, B),
                                          fence(30, A, 1)))

    def test_a_grant_without_a_fence_counts_unless_it_may_be_old(self):
        self.assertEqual(broken(take(5, A, 2), lock(9, B, asked=6)), ["exclusion"])
        self.assertEqual(broken(take(5, A, 2), lock(9, B, asked=1)), [])

    def test_a_hold_that_ran_out_still_blocks_its_own_host(self):
        self.assertEqual(broken(take(1, A, 1, valid=1), take(9, A2, 2)), ["exclusion"])

    def test_a_repeat_needs_its_own_unlock(self):
        self.assertEqual(broken(take(1, A, 1), take(2, A, 1), unlock(3, A), take(4, B, 2)),
                         ["exclusion"])

    def test_a_kill_ends_a_hold(self):
        self.assertEqual(broken(take(1, A, 1), driver(2, f"kill {A}"), fence(3, A, 1),
                                take(4, B, 2)), [])

    def test_a_line_that_a_kill_cut_short_is_left_out(self):
        self.assertEqual(len(list(parse([f"1 {A} exit\n", f"2 {A} fence ord"]))), 1)

    def test_tokens_rise_between_conflicting_holds(self):
        self.assertEqual(broken(take(1, A, 5), unlock(2, A), take(3, B, 5)), ["token"])
        self.assertEqual(broken(take(1, A, 5, 5), unlock(2, A, 5), take(3, B, 4, 5)), [])

    def test_a_lower_token_between_does_not_hide_a_higher(self):
        self.assertEqual(broken(take(1, A, 9, 5), unlock(2, A, 5), take(3, A2, 3, 5),
                                unlock(4, A2, 5), take(5, B, 6)), ["token"])

    def test_a_token_rises_with_a_mode_and_never_otherwise(self):
        self.assertEqual(broken(take(1, A, 1, 5), take(2, A, 2, 7)), [])
        self.assertEqual(broken(take(1, A, 1, 5), take(2, A, 1, 7)), ["token"])
        self.assertEqual(broken(take(1, A, 1), fence(2, A, 2)), ["token"])

    def test_a_lapse_is_for_good(self):
        lapsed = driver(0, "fault cut host1") + take(1, A, 1) + lapse(2, A)
        self.assertEqual(broken(lapsed, fence(3, A, 1)), ["lapse"])
        self.assertEqual(broken(lapsed, lock(3, A)), ["lapse"])
        self.assertEqual(broken(lapsed, lock(3, A, status="lapsed"), unlock(4, A), take(5, A, 2)),
                         [])

    def test_a_lapse_needs_a_fault_of_its_host(self):
        self.assertEqual(broken(driver(0, "fault cut host2"), take(1, A, 1), lapse(2, A)),
                         ["needless lapse"])
        self.assertEqual(broken(driver(0, "fault cut host1"), driver(1, "calm"), take(2, A, 1),
                                lapse(3, A)), ["needless lapse"])

    def test_all_must_go_on_after_a_fault(self):
        def history(began):
            return broken(driver(5, "heal"), [(7, who, f"progress {6 * MS}") for who in (A, A2)],
                          [(7, B, f"progress {began * MS}")], driver(9, "calm"))

        self.assertEqual(history(began=6), [])
        self.assertEqual(history(began=4), ["progress"])

    def test_ordered_locking_has_no_victim(self):
        self.assertEqual(broken(lock(1, A, status="deadlock")), ["false deadlock"])
        self.assertEqual(broken(lock(1, A, status="deadlock", key="free-0")), [])

    def test_nothing_is_busy_for_a_lone_client(self):
        self.assertEqual(broken(lock(2, A, status="busy")), [])
        self.assertEqual(broken(driver(1, f"kill {A2}"), driver(1, f"kill {B}"),
                                lock(2, A, status="busy")), ["false busy"])


class Runs(unittest.TestCase):
    """They mostly sleep, so they run side by side. None depends on how fast the machine is."""

    ARGUMENTS = {
        "sound": "lose-host kill-clients restart-holdfast-etcd kill-holdfastd+compact kill-leader",
        "restore": "restore",
        "early-grant": "--bug early-grant compact",
        "late-lapse": "--bug late-lapse lose-host",
        "stale-token": "--bug stale-token compact",
    }

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        common = ". --members 1 --hosts 2 --ttl 1.5 --longest 0.3 --allow-lapses "
        runs = {name: subprocess.Popen([Path(__file__).with_name("run"), *(common + more).split()],
                                       env={**os.environ, "TMPDIR": scratch.name}, text=True,
                                       stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                for name, more in cls.ARGUMENTS.items()}
        cls.results = {name: (run.communicate()[0], run.returncode) for name, run in runs.items()}

    def expect(self, name, status, text):
        output, actual = self.results[name]
        self.assertTrue(actual == status and text in output, output)

    def test_the_promises_hold_under_faults(self):
        self.expect("sound", 0, " lapses")

    def test_tokens_go_on_rising_after_a_restore(self):
        self.expect("restore", 0, " lapses")

    def test_an_early_grant_is_caught(self):
        self.expect("early-grant", 1, "broken: exclusion")

    def test_a_late_lapse_is_caught(self):
        self.expect("late-lapse", 1, "broken: exclusion")

    def test_a_stale_token_is_caught(self):
        self.expect("stale-token", 1, "broken: token")


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{result.testsRun - failed} passed, {failed} failed, 0 skipped")
    sys.exit(failed > 0)
