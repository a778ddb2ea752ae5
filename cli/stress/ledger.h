/*
 * What the workers of a stress run believe, in shared memory that the library knows nothing of.
 *
 * A worker claims a (key, mode) after its grant and withdraws the claim before its release, so two
 * conflicting claims prove an overlap. A killed worker cannot withdraw. So a worker is marked
 * doomed before it is killed, and a conflicting holder revokes a doomed worker's claim in place of
 * reporting it. If the doomed worker then runs and finds its claim gone, it lost the lock alive.
 *
 * Claims belong to sessions, and doom to processes. Each worker has one session all its life, and
 * the first HOSTS_MAX workers open further ones for a round at a time. A claimant is the place of
 * one of these sessions in the ledger.
 *
 * Every access is sequentially consistent: of two claimants, at least one must see the other.
 */
#ifndef CLI_STRESS_LEDGER_H
#define CLI_STRESS_LEDGER_H

#include <holdfast.h>
#include <stdatomic.h>

#define NO_SEAT UINT32_MAX
#define NO_CLAIMANT UINT32_MAX

enum {
    HOSTS_MAX = 32,       /* so that a large run needs hardly more sessions than it has workers */
    FURTHER_SESSIONS = 4, /* of one such worker at once */
    SEMAPHORE_SIZE = 6,   /* permits */
    ANCESTORS_MAX = 4,
    HANDLE_SIZE = 256,
};

/* Each family of keys has its own discipline, which says what may happen to a request. */
enum family {
    FAMILY_ORDERED,   /* taken in ascending order, so a deadlock is a false one */
    FAMILY_BATCH,     /* taken by one hf_lock_many, with the same consequence */
    FAMILY_WILD,      /* any order, with upgrades and waits for ids: real deadlocks */
    FAMILY_ROBUST,    /* one at a time, guarding key_facts.dirty */
    FAMILY_CHAIN,     /* one at a time, passing from one transaction id to the next */
    FAMILY_EXTENSION, /* extension locks */
    FAMILY_NESTED,    /* one at a time, by sessions and their descendants */
    /* In these two a key stands for one permit, and SEMAPHORE_SIZE keys in a row for a semaphore.
     */
    FAMILY_PERMITS,      /* one request at a time, by a session that holds nothing else */
    FAMILY_WILD_PERMITS, /* mixed with each other and with FAMILY_WILD */
    FAMILY_COUNT,
};

enum tally {
    TALLY_GRANTS,
    TALLY_TIMEOUTS,
    TALLY_CANCELS,
    TALLY_DEADLOCKS,
    TALLY_ABANDONED,
    TALLY_IDS,
    TALLY_SNAPSHOTS,
    TALLY_PERMITS,
    TALLY_NESTED,
    TALLY_DETACHED,
    TALLY_ORPHANS,
    TALLY_POLLED,
    TALLY_COUNT,
};

/* A place for one worker, and then for each that replaces it. */
struct seat {
    _Alignas(64) _Atomic uint64_t tallies[TALLY_COUNT];
    _Atomic uint32_t doomed;
    _Atomic uint32_t resting;   /* the checkpoint at which it rests */
    _Atomic uint64_t waits;     /* how many calls it has begun whose wait has no limit */
    atomic_bool is_waiting;     /* it is in one of those */
    atomic_bool may_deadlock;   /* it is in a round that takes locks in any order */
    _Atomic(const char *) call; /* its latest call; forks share the addresses of literals */
    int exit_code;              /* with complaint, written before ledger.complainant */
    char complaint[1024];
};

/* The sessions whose holds a nested session may share, each with the place where it claims them. */
struct ancestors {
    uint32_t count;
    struct {
        uint32_t claimant;
        uint64_t session;
    } list[ANCESTORS_MAX];
};

/* A session that holds a key invites other workers to open sessions under it. */
struct offer {
    uint32_t key;
    bool awaits_children;       /* it keeps the key until the children that it awaits have ended */
    struct ancestors ancestors; /* of an attached child; the last is the session that offers */
    char handle[HANDLE_SIZE];
};

struct claimant {
    _Alignas(64) _Atomic uint64_t session; /* the latest in this place */
};

/* What a worker that opens further sessions tells the others about nesting. */
struct host {
    _Alignas(64) _Atomic uint64_t offering; /* the session that makes the offer, or 0 for none */
    _Atomic uint64_t awaited_by;            /* the parent that is to wait for this worker, or 0 */
    struct offer offer;                     /* unchanged for as long as offering is */
};

struct key_facts {
    _Atomic uint32_t dirty; /* robust: the guarded work is half done */
    _Atomic uint64_t
        writer;            /* chain: the last holder's id << 2 | the outcome it was about to give */
    _Atomic uint64_t link; /* chain: a committed id << 32 | the id that saw it; low halves */
};

struct ledger {
    uint32_t seat_count;
    uint32_t family_size;
    uint32_t space; /* sets this run's keys apart from others in the same table */
    uint32_t host_count;
    struct seat *seats;
    struct host hosts[HOSTS_MAX]; /* by seat */
    struct claimant *claimants;   /* one for each seat, and then the further ones of each host */
    struct key_facts *facts;
    _Atomic uint64_t *claims; /* for each key and mode, a bit for each claimant */

    _Alignas(64) _Atomic uint32_t phase; /* futex word; odd during a checkpoint */
    _Atomic uint32_t finished;
    atomic_bool is_daemon_old;    /* it has neither semaphores nor nested sessions */
    _Atomic uint32_t complainant; /* the first seat to find a violation */
    _Atomic int32_t invitations;  /* how many more workers a parent wants as children */
    _Atomic int32_t kill_orders;  /* workers take these, to be killed while they run */

    _Alignas(64) _Atomic uint64_t given_xid; /* a recent one */
    _Atomic uint64_t committed_xid;          /* likewise */
};

/* NULL, with errno set, if there is no memory. It lasts until the process ends. */
struct ledger *ledger_new(uint32_t seat_count);

/* Keys are numbered through all the families. */
static inline uint32_t ledger_key_count(const struct ledger *ledger)
{
    return FAMILY_COUNT * ledger->family_size;
}

static inline enum family ledger_family(const struct ledger *ledger, uint32_t key)
{
    return key / ledger->family_size;
}

static inline uint32_t ledger_claimant_count(const struct ledger *ledger)
{
    return ledger->seat_count + ledger->host_count * FURTHER_SESSIONS;
}

/* The place of one of a host's further sessions. That of a worker's own session is its seat. */
static inline uint32_t ledger_further_claimant(const struct ledger *ledger, uint32_t seat,
                                               uint32_t index)
{
    return ledger->seat_count + seat * FURTHER_SESSIONS + index;
}

static inline uint32_t ledger_seat_of(const struct ledger *ledger, uint32_t claimant)
{
    return claimant < ledger->seat_count ? claimant
                                         : (claimant - ledger->seat_count) / FURTHER_SESSIONS;
}

/*
 * Returns a live claimant with a conflicting claim, and stores that claim's mode; or NO_CLAIMANT.
 * The claims of the ancestors conflict with nothing.
 */
uint32_t ledger_claim(struct ledger *ledger, uint32_t claimant, const struct ancestors *ancestors,
                      uint32_t key, hf_mode mode, hf_mode *rival_mode);

/* False if the claim had been revoked. */
bool ledger_withdraw(struct ledger *ledger, uint32_t claimant, uint32_t key, hf_mode mode);

/* The claimant's session if that has the claim and is not doomed, else 0. */
uint64_t ledger_holder(const struct ledger *ledger, uint32_t claimant, uint32_t key, hf_mode mode);

/* Readies the seat of a worker that has been waited for. */
void ledger_vacate(struct ledger *ledger, uint32_t seat);

uint64_t ledger_total(const struct ledger *ledger, enum tally tally);

/* Begins or ends a checkpoint, and sleeps until one has ended. */
void ledger_next_phase(struct ledger *ledger);
void ledger_rest(struct ledger *ledger, uint32_t seat);

#endif
