/*
 * A report as etcd stores it: JSON, with names and labels percent-encoded.
 *
 *   {"version": 1, "question": N, "answers": [[INCARNATION, QUESTION]...],
 *    "sessions": [[ID, PID, PARENT + 1, LABEL]...],
 *    "queues": [[KIND, KEY_HI, KEY_LO, ENTRY, NAME,
 *                [[SESSION, SERIAL, SINCE_US, MODE, LIMIT, COUNT, IS_SKIPPED]...],
 *                [[SESSION, KIND, MODE, PERMIT, COUNT]...]]...]}
 *
 * Numbers of 64 bits are written as signed. A reader ignores further members, and further items at
 * the end of a row, so these can be added without a new version.
 */
#ifndef CLUSTER_DEADLOCK_ENCODING_H
#define CLUSTER_DEADLOCK_ENCODING_H

#include "cluster/deadlock/report.h"

enum {
    REPORT_VERSION = 1,
    REPORT_BYTES_MAX = 512 << 10,
};

/* A string for the caller to free, which may be over the limit. NULL without memory. */
char *report_encode(const struct report *report);

enum decode_result {
    DECODE_OK,
    DECODE_OTHER_VERSION,
    DECODE_MALFORMED, /* or over a limit */
    DECODE_NO_MEMORY,
};

/* Fills an empty report with a sound one, or leaves it empty. The bytes may be anything. */
enum decode_result report_decode(struct report *report, const char *bytes, size_t size);

#endif
