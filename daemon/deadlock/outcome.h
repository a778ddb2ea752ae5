/* What a scan comes to. */
#ifndef DAEMON_DEADLOCK_OUTCOME_H
#define DAEMON_DEADLOCK_OUTCOME_H

#include <stdbool.h>

enum scan_result {
    SCAN_CLEAR,        /* no cycle is left among these waits */
    SCAN_PROGRESSED,   /* it resolved some, and there may be more */
    SCAN_INCONCLUSIVE, /* a latch or a lack of memory was in the way */
};

struct scan_outcome {
    enum scan_result result;
    bool resolved;     /* it ended a wait or reordered a queue */
    bool holder_waits; /* some session that holds locks waits, so there could be a cycle */
    bool nested_waits; /* so does a nested one, and a cycle could close with no new wait */
};

#endif
