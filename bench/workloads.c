/* A round runs these in order, so workloads that are compared with each other stand together. */
#include "bench/workloads.h"

#include "bench/scale/scale.h"

#define ENGINES "holdfast postgres"
#define MANAGERS ENGINES " berkeley"
#define SEMAPHORES "holdfast posix system-v"
#define EVERYONE MANAGERS " flock advisory redis mutex"

/* clang-format off */
#define TRANSACTIONS(locks) {"transaction-" #locks, MANAGERS, LOOP_TRANSACTIONS, .keys = (locks)}
#define PARTITIONS(count) {"partitions-" #count, MANAGERS, LOOP_PARTITIONS, .keys = (count)}
#define EXTENSION(count) \
    {"extension-" #count, ENGINES " mutex unlocked", LOOP_EXTENSION, .keys = (count), .processes = 4}
#define SNAPSHOTS(running, peers) {"snapshots-" #running, peers, LOOP_SNAPSHOTS, .keys = (running)}
#define FORGET(count) {"forget-" #count, ENGINES, LOOP_FORGET, .keys = (count), .rounds = 3}
/* Long enough for each process to get many turns on a processor. */
#define CROWD(count, times)                                                                   \
    {"crowd-" #count, EVERYONE " unlocked", LOOP_CROWD, .keys = 1000, .processes = (count), \
     .length = (times), .rounds = 3}
/* The load is in percent of the rate at which the mutex keeps the machine 85% busy. */
#define SERVER(percent, peers, times)                                                    \
    {"server-" #percent, peers, LOOP_SERVER, .keys = 1000, .processes = 800, .length = 15, \
     .rounds = (times), .load = (percent)}
/* At a size, and at ten times it. */
#define SCALE(name, loop, size)                                          \
    {"scale-" name, "scale", (loop), .keys = (size), .rounds = 1}, \
    {"scale-" name "-x10", "scale", (loop), .keys = 10 * (size), .rounds = 1}

const struct workload workloads[] = {
    {"ids", EVERYONE, LOOP_IDS, .keys = CYCLE_KEYS},
    {"names", "holdfast berkeley redis", LOOP_NAMES, .keys = CYCLE_KEYS},
    {"held", MANAGERS " advisory", LOOP_HELD, .keys = 1},
    {"new-keys", MANAGERS " advisory redis", LOOP_NEW_KEYS, .keys = 1},
    {"scattered-keys", MANAGERS, LOOP_SCATTERED_KEYS, .keys = 1},
    TRANSACTIONS(10),
    TRANSACTIONS(1000),
    TRANSACTIONS(10000),
    {"scattered-spikes", MANAGERS, LOOP_SCATTERED_SPIKES, .keys = 100},
    TRANSACTIONS(100),
    {"spikes", MANAGERS, LOOP_SPIKES, .keys = 100},
    {"after-spike", MANAGERS, LOOP_AFTER_SPIKE, .keys = 100},
    PARTITIONS(70),
    PARTITIONS(140),
    PARTITIONS(1000),

    {"one-relation", MANAGERS " no-fast-path", LOOP_ONE_RELATION, .keys = 1, .processes = 2},
    {"one-shared", MANAGERS " no-fast-path flock advisory", LOOP_ONE_SHARED, .keys = 1,
     .processes = 2},
    {"mix", MANAGERS " no-fast-path flock mutex unlocked", LOOP_MIX, .keys = 1, .processes = 2},
    {"extension-alone", ENGINES " mutex", LOOP_EXTENSION, .keys = 64},
    EXTENSION(64),
    EXTENSION(128),
    EXTENSION(256),
    CROWD(2, 1),
    CROWD(8, 2),
    CROWD(32, 3),
    CROWD(200, 6),
    CROWD(800, 20),
    SERVER(100, ENGINES " flock mutex", 5),
    SERVER(25, "holdfast flock mutex", 1),
    SERVER(50, "holdfast flock mutex", 1),
    SERVER(75, "holdfast flock mutex", 1),
    SERVER(125, "holdfast flock mutex", 1),
    SERVER(150, "holdfast flock mutex", 1),
    {"io-100", MANAGERS " flock mutex", LOOP_IO, .keys = 1000, .processes = 100, .length = 10,
     .rounds = 3},

    SNAPSHOTS(20, "holdfast"),
    SNAPSHOTS(40, "holdfast"),
    SNAPSHOTS(56, "holdfast"),
    SNAPSHOTS(80, "holdfast"),
    SNAPSHOTS(200, "holdfast"),
    SNAPSHOTS(10, ENGINES),
    {"snapshots-800", ENGINES, LOOP_SNAPSHOTS, .keys = 800, .length = 2, .rounds = 3},
    {"crossover", "holdfast", LOOP_CROSSOVER, .keys = 800},
    FORGET(10),
    FORGET(100),
    FORGET(1000),
    FORGET(10000),
    FORGET(100000),
    FORGET(1000000),
    {"copies", "holdfast", LOOP_FORGET_COPIES, .keys = 1000000, .rounds = 3},

    {"kill", "holdfast flock advisory mutex", LOOP_KILL, .keys = 1, .processes = 2, .length = 2},
    {"deadlock", MANAGERS, LOOP_DEADLOCK, .keys = 2, .processes = 2, .length = 2, .rounds = 3},
    {"connect", "holdfast berkeley flock advisory redis", LOOP_CONNECT, .keys = 1},
    {"command", "holdfast flock", LOOP_COMMAND, .keys = 1},

    SCALE("hard-cycles", SCALE_HARD_CYCLES, 200),
    SCALE("soft-cycles", SCALE_SOFT_CYCLES, 200),
    SCALE("nested-cycles", SCALE_NESTED_CYCLES, 200),
    SCALE("permit-cycles", SCALE_PERMIT_CYCLES, 200),
    SCALE("churn", SCALE_CHURN, 40),
    SCALE("chain", SCALE_CHAIN, 200),
    SCALE("reap", SCALE_REAP, 200000),
    SCALE("plain", SCALE_PLAIN_SESSIONS, 400),
    SCALE("kept", SCALE_KEPT_SESSIONS, 400),
    SCALE("adopted", SCALE_ADOPTED_SESSIONS, 400),
    SCALE("marks", SCALE_MARKS, 20000),
    SCALE("listings", SCALE_LISTINGS, 20000),
    SCALE("once-busy", SCALE_ONCE_BUSY, 50),
    SCALE("processes", SCALE_IDLE_PROCESSES, 300),
    SCALE("full", SCALE_FULL_TABLE, 400000),

    {"tasks-waiting", "scale", SCALE_WAITING_SESSIONS, .keys = 10000, .rounds = 2},
    {"tasks-open-100", "scale", SCALE_OPENING, .keys = 100, .rounds = 7},
    {"tasks-open-10000", "scale", SCALE_OPENING, .keys = 10000, .rounds = 2},
    {"tasks-fork-1", "scale", SCALE_FORK, .keys = 1, .rounds = 3},
    {"tasks-fork-4000", "scale", SCALE_FORK, .keys = 4000, .rounds = 3},
    {"tasks-lock", "holdfast", LOOP_PERMITS_BASE, .keys = CYCLE_KEYS, .rounds = 7},
    {"tasks-permit", SEMAPHORES, LOOP_PERMITS, .keys = CYCLE_KEYS, .rounds = 7},
    {"tasks-sleepers", SEMAPHORES, LOOP_SLEEPERS, .processes = 12, .length = 5, .rounds = 3},

    /* Last of all, since they leave a server's free lists and history unlike a new one's. */
    {"memory", "holdfast", LOOP_MEMORY, .keys = 1000000, .rounds = 1},
    {"million", MANAGERS, LOOP_TRANSACTIONS, .keys = 1000000, .length = 10, .rounds = 1},
    {"old-snapshot", "holdfast", LOOP_OLD_SNAPSHOT, .rounds = 1, .operations = 360000000},
};
/* clang-format on */

const size_t workload_count = sizeof workloads / sizeof *workloads;
