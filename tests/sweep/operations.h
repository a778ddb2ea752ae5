/* What a client is doing when it is killed or stopped, and who else is there. */
#ifndef TESTS_SWEEP_OPERATIONS_H
#define TESTS_SWEEP_OPERATIONS_H

#include "tests/sweep/stage.h"

enum {
    OPERATION_COUNT = 46
};

enum key_choice {
    BY_ID,
    BY_NAME,
    BY_RELATION,
};

/* How the victim is tied to the first holder, which then keeps its lock to the end. */
enum victim_tie {
    AS_STRANGER,
    AS_CHILD,
    AS_DETACHED_CHILD, /* it polls when it waits, so time passes for it */
};

/* The fields are in the order in which they take effect. */
struct operation {
    const char *name;
    enum key_choice key;
    bool is_abandoned;
    bool is_at_history_end; /* the next id is the last that has room */
    hf_mode cached;         /* by a peer */
    hf_mode holders[PEERS];

    enum victim_tie tie;
    bool is_unconnected;
    hf_mode held; /* by the victim */
    void (*prepare)(void);

    hf_mode waiter_holds; /* by the first waiter */
    struct plea waiters[PEERS];
    bool has_dead_latch; /* with the daemon stopped */

    void (*run)(void); /* is swept */
    hf_mode mode;      /* for run */
    unsigned flags;
    hf_status refusal; /* what it gets instead of HF_OK, unless the holders leave early */
    void (*reaches)(void);

    /* When the victim is about to sleep this one queues and, but for a refusal, the holders leave.
     */
    struct plea behind;
};

extern const struct operation operations[OPERATION_COUNT];

/* For the victim's process. */
extern const struct operation *operation;
extern hf_session *victim;

/* Opens the victim's session, with the tie that the operation asks for. */
void victim_connect(void);

#endif
