/* The other clients around a process that is swept, and what must be true of them afterwards. */
#ifndef TESTS_SWEEP_STAGE_H
#define TESTS_SWEEP_STAGE_H

#include "tests/shm/inside.h"

enum {
    PEERS = 3, /* holders, and as many waiters */
    IDS_MAX = 4,
};

enum party {
    PARTY_VICTIM,
    PARTY_PROBER,
    PARTY_FIRST_HOLDER,
    PARTY_FIRST_WAITER = PARTY_FIRST_HOLDER + PEERS,
    PARTY_COUNT = PARTY_FIRST_WAITER + PEERS,
};

/* Stands for the extension lock of the stage's key, wherever a mode is asked for. */
#define EXTEND ((hf_mode)9)

enum certainty {
    NO,
    MAYBE,
    YES,
};

/* What each party knows, in memory that is shared with the victim. */
struct ledger {
    _Atomic unsigned modes[PARTY_COUNT]; /* that it surely holds on the stage's key */
    _Atomic bool is_nested;              /* the victim is exempt from the first holder's holds */
    _Atomic enum certainty is_robust;    /* the victim's death now would abandon the key */
    _Atomic enum certainty is_marked;    /* the key is abandoned already */
    _Atomic enum certainty is_committed;
    _Atomic hf_xid ids[IDS_MAX]; /* the victim's, which share one fate */
    _Atomic hf_xid aborted_id;   /* an inner one that it has aborted */
};

extern struct stage {
    struct daemon *daemon;
    hf_session *prober;
    const char *first_holder; /* its handle */
    hf_key key, other_key;
    struct ledger *ledger;
} stage;

/* Starts a daemon, and the sessions and threads of all parties but the victim. */
void stage_open(hf_key key);
void stage_close(void);

/* Lock and unlock the stage's key, and fail the test if two parties hold conflicting modes. */
hf_status party_lock(enum party party, hf_session *s, hf_mode mode, unsigned flags,
                     int64_t timeout_ms);
void party_unlock(enum party party, hf_session *s, hf_mode mode);
void party_granted(enum party party, hf_mode mode);

void holder_lock(unsigned holder, hf_mode mode);
void holder_unlock(unsigned holder);
void holders_unlock(void);

/* A request of a thread's, which releases all that it has as soon as it gets an answer. */
struct plea {
    hf_mode mode;
    unsigned flags;
    bool is_for_other_key;
    hf_xid advance_to; /* instead of a lock */
};

hf_session *waiter_session(unsigned waiter);

/* Returns once the waiter is asleep, or has had its answer. */
void waiter_start(unsigned index, struct plea plea);

/* Waits for every answer. Returns how many are this one; any other must be HF_OK. */
unsigned waiters_finish(hf_status other);

/* Leaves the key abandoned, with a mark in the mark store. */
void stage_abandon_key(void);

/* Waits until the table has no clients but the stage's own. */
void stage_await_reaping(void);

bool stage_key_is_latched(void);

/* Other buckets go on, and a request for the key is granted or times out. Ids and snapshots too. */
void stage_probe_locks(void);
void stage_probe_ids(void);

/* The holders have kept their locks. Then they release them, and every waiter gets its answer. */
unsigned stage_drain(hf_status other);

/* Nothing is left of anyone, and marks and ids are as the ledger says. Clears the ledger. */
void stage_assert_clean(void);

#endif
