#include "cluster/keeper/ask.h"

#include "cluster/keeper/claim.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/request.h"
#include "common/mode.h"
#include "shm/cluster/tenure.h"

static bool is_worn(const struct cluster_key *key)
{
    return key->granted.serial != 0 &&
           (tenure_token(key->keeper->table, key->tenure) >> (TOKEN_COUNTER_BITS - 1) & 1) != 0;
}

/* Tries and hints count only while nobody waits, so that they never make a wait longer. */
static struct entry_value find_need(struct cluster_key *key, int64_t now_ns)
{
    struct request_modes modes = requests_modes(key, now_ns);
    unsigned waiting = modes.waiting | (is_worn(key) ? key->granted.wanted.modes : 0);

    key->hinted = now_ns < key->hinted_until_ns ? key->hinted & ~key->usable : 0;
    if (key->keeper->stopping_ns != 0)
        return (struct entry_value){0};
    if (waiting != 0)
        return (struct entry_value){.modes = waiting};
    if (key->hinted != 0)
        key_wake_by(key, key->hinted_until_ns);
    return (struct entry_value){.modes = modes.trying | key->hinted, .is_try = true};
}

/* The entries of a batch are granted together, by the watch, so that its session wakes once. */
static bool is_worth_reading(const struct cluster_key *key)
{
    const struct request *first = TAILQ_FIRST(&key->requests);

    return first != NULL && !first->has_hints &&
           queue_blocker(key, keeper_incarnation(key->keeper), INT64_MAX,
                         key->waiting.wanted.modes) == NULL;
}

static void fit_claim(struct cluster_key *key, int64_t now_ns)
{
    struct claim *claim = &key->waiting;
    struct entry_value need = find_need(key, now_ns);
    unsigned granted = key->granted.wanted.modes;

    if ((need.modes & claim->wanted.modes) != 0) {
        claim->wanted.modes &= modes_covered((need.modes & claim->wanted.modes) | granted);
        claim->wanted.is_try = need.is_try;
        return;
    }
    *claim = (struct claim){0};
    key->wants_read = false;
    if (need.modes == 0)
        return;
    claim->serial = ++key->keeper->term.last_serial;
    claim->wanted.modes = modes_covered(need.modes | granted);
    claim->wanted.is_try = need.is_try;
    key->wants_read = is_worth_reading(key);
    key->read_ns = now_ns;
}

/* An entry in the way of the waiting try whose owner has refused it, or will never answer. */
static const struct queue_entry *find_refusal(const struct cluster_key *key)
{
    const struct claim *claim = &key->waiting;

    if (!claim->stored.is_try)
        return NULL;
    for (const struct queue_entry *entry = key->entries; entry != NULL; entry = entry->next)
        if (entry_blocks(entry, keeper_incarnation(key->keeper), claim->create_revision,
                         claim->wanted.modes) &&
            (entry->is_foreign || entry->value.busy >= claim->mod_revision))
            return entry;
    return NULL;
}

static void settle_try(struct cluster_key *key, int64_t now_ns)
{
    const struct queue_entry *refusal = find_refusal(key);
    unsigned refused;

    if (refusal == NULL)
        return;
    /* Tries for other modes get another entry, unless it would be the same one. */
    refused = modes_conflicts(refusal->value.modes);
    if ((refused & key->granted.wanted.modes) != 0)
        refused = ALL_MODES;
    requests_refuse_tries(key, refused, refusal);
    key->hinted = 0;
    key->waiting = (struct claim){0};
    fit_claim(key, now_ns);
}

static void settle_wait(struct cluster_key *key, const struct queue_entry *blocker, int64_t now_ns)
{
    struct claim *claim = &key->waiting;
    struct demand demand = queue_demand(key, claim);

    requests_refuse_tries(key, ALL_MODES, blocker);
    if (demand.latest_try > claim->wanted.busy)
        claim->wanted.busy = demand.latest_try;
    /* In case that the watch has missed the blocker's deletion. */
    if (now_ns - key->read_ns >= keeper_ttl_ns(key->keeper)) {
        key->wants_read = true;
        key->read_ns = now_ns;
    }
}

void ask_settle(struct cluster_key *key, int64_t now_ns)
{
    const struct claim *claim = &key->waiting;
    unsigned modes_before = claim->wanted.modes;
    const struct queue_entry *blocker;

    fit_claim(key, now_ns);
    if (claim->serial == 0 || claim_entry(key, claim) == NULL)
        return;
    blocker = queue_blocker(key, keeper_incarnation(key->keeper), claim->create_revision,
                            claim->wanted.modes);
    if (blocker == NULL) {
        /* Narrowing it has made it grantable. */
        if (claim->wanted.modes != modes_before)
            key_touch(key);
        return;
    }
    requests_set_blocker(key, blocker);
    if (claim->wanted.is_try)
        settle_try(key, now_ns);
    else
        settle_wait(key, blocker, now_ns);
}
