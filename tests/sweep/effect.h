/*
 * What an instruction can do that another process could notice. Between two instructions that may
 * write, every kill leaves the same state behind; between two that may read or write, every stop
 * has the same consequences. When in doubt, the answer is the stronger one.
 */
#ifndef TESTS_SWEEP_EFFECT_H
#define TESTS_SWEEP_EFFECT_H

#include "tests/sweep/tracee.h"

enum effect {
    EFFECT_NONE,
    EFFECT_READ,   /* of the table */
    EFFECT_WRITE,  /* to the table */
    EFFECT_SYSTEM, /* a system call */
};

enum {
    TABLE_RANGES_MAX = 16
};

/* Where a process has the table mapped. A client maps the id windows apart from the rest. */
struct table_ranges {
    unsigned count;
    struct range each[TABLE_RANGES_MAX];
};

struct table_ranges table_ranges(pid_t pid);

/* Of the instruction that the tracee will execute next. */
enum effect next_effect(const struct tracee *tracee, const struct table_ranges *table);

#endif
