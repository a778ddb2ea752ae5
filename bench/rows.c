/* Which figure each row shows. */
#include "bench/rows.h"

#include "bench/harness/memory.h"
#include "bench/scale/scale.h"

/* clang-format off */
#define COST(name) .workload = (name), .figure = FIGURE_COST, .unit = UNIT_TIME
#define RATE(name) .workload = (name), .figure = FIGURE_RATE, .unit = UNIT_RATE
#define TIME(name, which) .workload = (name), .figure = (which), .unit = UNIT_TIME
#define BYTES(name, which) .workload = (name), .figure = (which), .unit = UNIT_BYTES
#define COUNT(which) .workload = "crossover", .figure = (which), .unit = UNIT_COUNT
#define OVER(name, which, base, base_which)                                            \
    .workload = (name), .figure = (which), .unit = UNIT_MULTIPLE, .base_workload = (base), \
    .base_figure = (base_which)
/* Where nobody pauses, starving a few improves the 99th percentile, so it never stands alone. */
#define WAITS(name, peer)                                               \
    {NULL, "their p99 wait", TIME(name, FIGURE_P99), .rival = (peer)}, \
    {NULL, "their longest wait", TIME(name, FIGURE_LONGEST), .rival = (peer)}

const struct row rows[] = {
    {"One process", "lock and unlock, cycling over 64 ids", COST("ids"), .rival = "postgres"},
    {NULL, "the same with 20-byte names", COST("names"), .rival = "berkeley"},
    {NULL, "lock and unlock of a key already held", COST("held"), .rival = "postgres"},
    {NULL, "a lock, in transactions of 10", COST("transaction-10"), .rival = "postgres"},
    {NULL, "a lock, in transactions of 100", COST("transaction-100"), .rival = "postgres"},
    {NULL, "a lock, in transactions of 1,000", COST("transaction-1000"), .rival = "postgres"},
    {NULL, "a lock, in transactions of 10,000", COST("transaction-10000"), .rival = "postgres"},
    {NULL, "a weak lock, on 70 partitions", COST("partitions-70"), .rival = "postgres"},
    {NULL, "a weak lock, on 140 partitions", COST("partitions-140"), .rival = "postgres"},
    {NULL, "a weak lock, on 1,000 partitions", COST("partitions-1000"), .rival = "postgres"},
    {NULL, "100 locks with 10,000 once in a thousand, over 100 always",
     OVER("spikes", FIGURE_COST, "transaction-100", FIGURE_COST)},
    {NULL, "the same, counting only the small transactions",
     OVER("spikes", FIGURE_SMALL, "transaction-100", FIGURE_COST)},
    {NULL, "100 locks after one transaction of 10,000, over before",
     OVER("after-spike", FIGURE_AFTER, "after-spike", FIGURE_BEFORE)},
    {NULL, "extension lock and unlock", COST("extension-alone"), .rival = "postgres"},

    {"Several processes", "one relation, weak mode, 2 processes", RATE("one-relation"),
     .rival = "postgres"},
    {NULL, "one id, shared, 2 processes", RATE("one-shared"), .rival = "postgres"},
    {NULL, "extension locks, 4 processes, 64 relations", RATE("extension-64"),
     .rival = "postgres"},
    {NULL, "the same, 128 relations", RATE("extension-128"), .rival = "postgres"},
    {NULL, "the same, 256 relations", RATE("extension-256"), .rival = "postgres"},
    {NULL, "SIGKILL of the holder until the next grant", TIME("kill", FIGURE_P50),
     .rival = "flock"},
    {NULL, "a closed cycle until its victim is told", TIME("deadlock", FIGURE_P50),
     .rival = "postgres"},

    {"A server: 800 workers that sleep between requests", "requests served", RATE("server-100")},
    {NULL, "how busy that keeps the machine", "server-100", FIGURE_BUSY, .unit = UNIT_PERCENT},
    {NULL, "median wait", TIME("server-100", FIGURE_P50), .rival = "flock"},
    {NULL, "p99 wait", TIME("server-100", FIGURE_P99), .rival = "flock"},
    {NULL, "p99 wait, in the worst round", TIME("server-100", FIGURE_P99), .is_greatest = true},
    {NULL, "longest wait", TIME("server-100", FIGURE_LONGEST), .rival = "flock"},

    {"100 processes that sleep 100 µs under each lock", "locks", RATE("io-100"),
     .rival = "postgres"},
    WAITS("io-100", "postgres"),

    {"Processes that do nothing but lock", "2 processes", RATE("crowd-2"), .rival = "flock"},
    {NULL, "8 processes", RATE("crowd-8"), .rival = "flock"},
    {NULL, "32 processes", RATE("crowd-32"), .rival = "flock"},
    {NULL, "200 processes", RATE("crowd-200"), .rival = "flock"},
    {NULL, "800 processes", RATE("crowd-800"), .rival = "flock"},
    {NULL, "the slowest one's share of the mean", "crowd-800", FIGURE_SLOWEST, .unit = UNIT_SHARE},
    WAITS("crowd-800", "flock"),

    {"Snapshots", "a fresh snapshot among 800 running, after one commit",
     TIME("snapshots-800", FIGURE_FRESH), .rival = "postgres"},
    {NULL, "the same with one lookup", TIME("snapshots-800", FIGURE_ASKED_ONCE),
     .rival = "postgres"},
    {NULL, "that, over the same with one plain scan",
     OVER("snapshots-800", FIGURE_ASKED_ONCE, "snapshots-800", FIGURE_SCANNED_ONCE)},
    {NULL, "a fresh snapshot after the oldest of the 800 commits",
     TIME("snapshots-800", FIGURE_AFTER_OLDEST), .rival = "postgres"},
    {NULL, "the same after the oldest 8", TIME("snapshots-800", FIGURE_AFTER_SEVERAL),
     .rival = "postgres"},
    {NULL, "a lookup in it, mean of 1,024", TIME("snapshots-800", FIGURE_LOOKUP),
     .rival = "postgres"},
    {NULL, "a lookup among 10 running", TIME("snapshots-10", FIGURE_LOOKUP), .rival = "postgres"},
    {NULL, "a lookup among 800, over one among 10",
     OVER("snapshots-800", FIGURE_LOOKUP, "snapshots-10", FIGURE_LOOKUP)},
    {NULL, "running ids from which 1,024 lookups are faster hashed", COUNT(FIGURE_EVEN_IDS)},
    {NULL, "lookups that pay for a hash set of 16 ids", COUNT(FIGURE_EVEN_AT_16)},
    {NULL, "the same for 60 ids", COUNT(FIGURE_EVEN_AT_60)},
    {NULL, "the same for 800 ids", COUNT(FIGURE_EVEN_AT_800)},
    {NULL, "an hour's transactions (360 million) under one snapshot", RATE("old-snapshot")},
    {NULL, "the whole table at their peak", BYTES("old-snapshot", FIGURE_PEAK_TABLE)},
    {NULL, "the whole table afterwards", BYTES("old-snapshot", FIGURE_FINAL_TABLE)},

    {"Resource owners", "forget one of 10", TIME("forget-10", FIGURE_FORGET), .rival = "postgres"},
    {NULL, "forget one of 1,000", TIME("forget-1000", FIGURE_FORGET), .rival = "postgres"},
    {NULL, "forget one of a million", TIME("forget-1000000", FIGURE_FORGET), .rival = "postgres"},
    {NULL, "forget one of a million copies of one value", TIME("copies", FIGURE_FORGET)},

    {"Less flattering", "lock and unlock, ever-new ids in order", COST("new-keys"), .rival = "postgres"},
    {NULL, "the same, scattered", COST("scattered-keys"), .rival = "postgres"},
    {NULL, "100 locks with 10,000 scattered ones once in a thousand",
     OVER("scattered-spikes", FIGURE_COST, "transaction-100", FIGURE_COST)},
    {NULL, "a lock, in transactions of a million", COST("million"), .rival = "postgres"},
    {NULL, "memory for each of a million held locks", BYTES("memory", FIGURE_PER_LOCK)},
    {NULL, "of that, shared", BYTES("memory", FIGURE_SHARED_PER_LOCK)},
    {NULL, "memory left after their release, in all", BYTES("memory", FIGURE_LEFT)},
    {NULL, "the table before them", BYTES("memory", FIGURE_IDLE_TABLE)},
    {NULL, "one id, 90% shared and 10% exclusive, 2 processes", RATE("mix"),
     .rival = "no-fast-path"},
    {NULL, "connect and disconnect", COST("connect"), .rival = "advisory"},
    {NULL, "`holdfast run` and flock(1), of true(1)", COST("command"), .rival = "flock"},
};

const struct scale_row scale_rows[] = {
    {"Deadlocks", "N cycles of two at once, until the last wait ends", "scale-hard-cycles", FIGURE_TIME},
    {NULL, "N cycles through queue order, likewise", "scale-soft-cycles", FIGURE_TIME},
    {NULL, "N cycles through a running parent, likewise", "scale-nested-cycles", FIGURE_TIME},
    {NULL, "N cycles through a semaphore, likewise", "scale-permit-cycles", FIGURE_TIME},
    {NULL, "another deadlock beside N sessions that keep deadlocking, median", "scale-churn",
     FIGURE_P50},
    {NULL, "the same, p99", "scale-churn", FIGURE_P99},
    {NULL, "the same, the longest", "scale-churn", FIGURE_LONGEST},
    {NULL, "a deadlock beside a chain of N waiters that new waits keep joining, median",
     "scale-chain", FIGURE_P50},

    {"The daemon", "another death while N robust names are reaped", "scale-reap", FIGURE_TIME},
    {NULL, "a connect at that time", "scale-reap", FIGURE_CONNECT},
    {NULL, "a connect beside N ordinary sessions", "scale-plain", FIGURE_CONNECT},
    {NULL, "a connect beside N kept by `hf_keep_fd`", "scale-kept", FIGURE_CONNECT},
    {NULL, "a connect beside N that outlived a restart", "scale-adopted", FIGURE_CONNECT},
    {NULL, "idle processor time a second, N ordinary sessions", "scale-plain", FIGURE_DAEMON_CPU},
    {NULL, "the same, N kept", "scale-kept", FIGURE_DAEMON_CPU},
    {NULL, "the same, N that outlived a restart", "scale-adopted", FIGURE_DAEMON_CPU},
    {NULL, "setting and clearing a mark beside N marks", "scale-marks", FIGURE_TIME},
    {NULL, "the daemon's processor time for that", "scale-marks", FIGURE_DAEMON_CPU},
    {NULL, "`holdfast locks --json` of N locks", "scale-listings", FIGURE_TIME},
    {NULL, "`holdfast verify` of N locks", "scale-listings", FIGURE_VERIFY},

    {"Clients", "200 locks and a commit, beside N idle sessions that once held 2,000",
     "scale-once-busy", FIGURE_TIME},
    {NULL, "a commit of 100,000 locks beside N idle processes", "scale-processes", FIGURE_TIME},
    {NULL, "a lock in a table of N with room for 5,000 more", "scale-full", FIGURE_TIME},
};

#define WAITING(figure) {"tasks-waiting", "scale", (figure)}
#define FIRST(count) {"tasks-open-" #count, "scale", FIGURE_TIME}
#define FURTHER(count) {"tasks-open-" #count, "scale", FIGURE_FURTHER}
#define LOCK {"tasks-lock", "holdfast", FIGURE_COST}
#define PERMIT(peer) {"tasks-permit", (peer), FIGURE_COST}
#define SLEEPERS(peer, figure) {"tasks-sleepers", (peer), (figure)}

const struct task_row task_rows[] = {
    {"N sessions of one process wait on a poller, under `ulimit -n 64`",
     "threads", WAITING(FIGURE_THREADS), .unit = UNIT_COUNT},
    {NULL, "descriptors", WAITING(FIGURE_DESCRIPTORS), .unit = UNIT_COUNT},
    {NULL, "private memory for each session", WAITING(FIGURE_PRIVATE_EACH), .unit = UNIT_BYTES},
    {NULL, "from the release of their keys until all have their result", WAITING(FIGURE_TIME),
     .unit = UNIT_TIME},

    {"Opening and closing a session, with N on the table",
     "a process's first", FIRST(100), .unit = UNIT_TIME},
    {NULL, "a further one", FURTHER(100), .unit = UNIT_TIME},
    {NULL, "a further one over the first", FURTHER(100), UNIT_MULTIPLE, FIRST(100)},
    {NULL, "a process's first, on a crowded table", FIRST(10000), .unit = UNIT_TIME},
    {NULL, "a further one there", FURTHER(10000), .unit = UNIT_TIME},

    {"fork, exit and wait, in a process with N sessions",
     "with few", {"tasks-fork-1", "scale", FIGURE_TIME}, .unit = UNIT_TIME},
    {NULL, "with many", {"tasks-fork-4000", "scale", FIGURE_TIME}, .unit = UNIT_TIME},

    {"Take and release, uncontended, cycling over 64 keys", "a lock", LOCK, .unit = UNIT_TIME},
    {NULL, "a permit", PERMIT("holdfast"), .unit = UNIT_TIME},
    {NULL, "a permit over a lock", PERMIT("holdfast"), UNIT_MULTIPLE, LOCK},
    {NULL, "a POSIX semaphore", PERMIT("posix"), .unit = UNIT_TIME},
    {NULL, "a System V semaphore", PERMIT("system-v"), .unit = UNIT_TIME},

    {"Share of the time that 3 permits are in use, by 12 workers that sleep 1 ms under one",
     "holdfast", SLEEPERS("holdfast", FIGURE_IN_USE), .unit = UNIT_SHARE},
    {NULL, "POSIX", SLEEPERS("posix", FIGURE_IN_USE), .unit = UNIT_SHARE},
    {NULL, "System V", SLEEPERS("system-v", FIGURE_IN_USE), .unit = UNIT_SHARE},

    {"Turns of the worker that had fewest there, over the mean",
     "holdfast", SLEEPERS("holdfast", FIGURE_SLOWEST), .unit = UNIT_SHARE},
    {NULL, "POSIX", SLEEPERS("posix", FIGURE_SLOWEST), .unit = UNIT_SHARE},
    {NULL, "System V", SLEEPERS("system-v", FIGURE_SLOWEST), .unit = UNIT_SHARE},
};
/* clang-format on */

const size_t row_count = sizeof rows / sizeof *rows;
const size_t task_row_count = sizeof task_rows / sizeof *task_rows;
const size_t scale_row_count = sizeof scale_rows / sizeof *scale_rows;
