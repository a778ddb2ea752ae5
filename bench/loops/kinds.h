/* The loops that only the full benchmark has, and the figures that they store. */
#ifndef BENCH_LOOPS_KINDS_H
#define BENCH_LOOPS_KINDS_H

#include "bench/harness/loops.h"

enum {
    SCATTER_STRIDE = 100003
};

enum {
    /* all.h */
    LOOP_NAMES = LOOP_MORE, /* as LOOP_IDS, with names */
    LOOP_HELD,              /* lock and unlock a key that is held already */
    LOOP_NEW_KEYS,          /* never the same id twice */
    LOOP_SCATTERED_KEYS,    /* the same, with each id SCATTER_STRIDE more than the last */
    LOOP_SPIKES,            /* transactions of job.keys locks, one in a thousand of SPIKE_KEYS */
    LOOP_SCATTERED_SPIKES,  /* the same, with the ids of those SCATTER_STRIDE apart */
    LOOP_ONE_RELATION,      /* all processes take one relation in a weak mode */
    LOOP_ONE_SHARED,        /* all processes share one id */
    /* contention.h */
    LOOP_MIX,       /* one id, exclusive one time in ten and otherwise shared */
    LOOP_EXTENSION, /* extension locks on random ones of job.keys relations */
    /* crowds.h */
    LOOP_CROWD,  /* zipfian keys, half shared, with work under the lock */
    LOOP_SERVER, /* the same at job.rate, with a sleep before each request */
    LOOP_IO,     /* as LOOP_CROWD, with a sleep under the lock */
    /* permits.h */
    LOOP_PERMITS,      /* as LOOP_IDS, with a permit of each key */
    LOOP_SLEEPERS,     /* all processes want a permit of one key, and sleep under it */
    LOOP_PERMITS_BASE, /* LOOP_IDS once more, for comparison and not for a plot */
    /* rescue.h */
    LOOP_KILL,
    LOOP_DEADLOCK,
    /* snapshots.h */
    LOOP_SNAPSHOTS, /* among job.keys running transactions */
    /* crossover.h */
    LOOP_CROSSOVER,
    /* resources.h */
    LOOP_FORGET,        /* job.keys aligned values, in random order */
    LOOP_FORGET_COPIES, /* job.keys copies of one value */
    /* in the peers' own files */
    LOOP_CONNECT,
    LOOP_COMMAND,      /* the peer's tool runs true(1) under a lock */
    LOOP_OLD_SNAPSHOT, /* transactions with ids, while another session keeps one snapshot */
    LOOP_SCALE,        /* the first of those in bench/scale/scale.h */
};

/* LOOP_SPIKES: nanoseconds a lock, in the small transactions alone. */
enum {
    FIGURE_SMALL = FIGURE_OWN
};

/* LOOP_SNAPSHOTS, in nanoseconds. */
enum {
    FIGURE_FRESH = FIGURE_OWN, /* a snapshot that cannot be reused */
    FIGURE_ASKED_ONCE,         /* that and one lookup */
    FIGURE_SCANNED_ONCE,       /* that and one plain scan instead */
    FIGURE_LOOKUP,             /* the mean of a fresh snapshot's first 1,024 */
    FIGURE_SCAN,               /* the same for a plain scan */
    FIGURE_AFTER_OLDEST,       /* a snapshot after the oldest transaction has been replaced */
    FIGURE_AFTER_SEVERAL,      /* the same after the oldest 8 */
};

/* LOOP_CROSSOVER: where scanning and hashing cost the same. */
enum {
    FIGURE_EVEN_IDS = FIGURE_OWN, /* running ids, for 1,024 lookups */
    FIGURE_EVEN_AT_16,            /* lookups, for so many running ids */
    FIGURE_EVEN_AT_60,
    FIGURE_EVEN_AT_800,
};

/* LOOP_SLEEPERS: the share of the permits' time. */
enum {
    FIGURE_IN_USE = FIGURE_OWN
};

/* LOOP_FORGET: nanoseconds to forget one. */
enum {
    FIGURE_FORGET = FIGURE_OWN
};

/* LOOP_OLD_SNAPSHOT: the whole table's bytes. */
enum {
    FIGURE_PEAK_TABLE = FIGURE_OWN,
    FIGURE_FINAL_TABLE,
};

#endif
