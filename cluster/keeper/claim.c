#include "cluster/keeper/claim.h"

#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/term.h"
#include "shm/cluster/tenure.h"

#define TAKEN_AWAY "one of its entries in etcd was deleted or changed by someone else"

const struct queue_entry *claim_entry(const struct cluster_key *key, const struct claim *claim)
{
    return queue_find(key, (struct entry_id){keeper_incarnation(key->keeper), claim->serial});
}

struct claim *claim_find(struct cluster_key *key, uint64_t serial)
{
    if (key->granted.serial == serial)
        return &key->granted;
    return key->waiting.serial == serial ? &key->waiting : NULL;
}

void claim_note_stored(struct claim *claim, struct entry_value value, int64_t create_revision,
                       int64_t mod_revision)
{
    if (claim->create_revision == 0)
        claim->create_revision = create_revision;
    if (mod_revision > claim->mod_revision) {
        claim->stored = value;
        claim->mod_revision = mod_revision;
    }
}

/* Whether etcd has the claim with all of those modes, or may yet have it. */
static bool is_intact(const struct cluster_key *key, struct claim *claim, unsigned modes)
{
    const struct queue_entry *entry = claim_entry(key, claim);

    if (entry == NULL)
        return claim->create_revision == 0 || claim->create_revision > key->keeper->mirror.revision;
    claim_note_stored(claim, entry->value, entry->create_revision, entry->mod_revision);
    /* A mode that is gone from etcd is never written back: another host may have it by now. */
    claim->wanted.modes &= claim->stored.modes;
    return entry->create_revision == claim->create_revision && claim->wanted.modes != 0 &&
           (modes & ~claim->wanted.modes) == 0;
}

bool claims_reconcile(struct cluster_key *key)
{
    if (key->waiting.serial != 0 && !is_intact(key, &key->waiting, key->waiting.wanted.modes))
        key->waiting = (struct claim){0};
    if (key->granted.serial == 0 || is_intact(key, &key->granted, key->usable))
        return true;
    if (key->usable == 0) {
        /* The process before this one had given it back. */
        key_clear_granted(key);
        return true;
    }
    term_end(key->keeper, TAKEN_AWAY);
    return false;
}

/* This host's entry from which the token comes, or NULL. */
static const struct queue_entry *find_source(const struct cluster_key *key, uint64_t token)
{
    const struct keeper *keeper = key->keeper;
    int64_t revision = (int64_t)(token >> TOKEN_COUNTER_BITS) - keeper->term.offset;

    for (const struct queue_entry *entry = key->entries; entry != NULL; entry = entry->next)
        if (entry->id.incarnation == keeper_incarnation(keeper) &&
            entry->create_revision == revision)
            return entry;
    return NULL;
}

/*
 * The last process may have sent a write that gives up any mode that the tenure lacks, and etcd may
 * apply it at any time. So such a mode is never usable again. But that process may also have died
 * before it saw a holder of that mode, so the mode stays in etcd for as long as it is held.
 */
static bool adopt(struct keeper *keeper, uint32_t tenure, const struct tenure_copy *copy)
{
    struct cluster_key *key = key_get(keeper, copy->name, copy->name_length);
    const struct queue_entry *entry;
    struct claim claim = {0};
    struct key_use use;

    if (key == NULL)
        return false;
    key_touch(key);
    key_set_tenure(key, tenure);
    entry = find_source(key, copy->token);
    if (entry == NULL || (copy->modes & ~entry->value.modes) != 0)
        return copy->modes == 0;
    claim.serial = entry->id.serial;
    claim.wanted = entry->value;
    claim_note_stored(&claim, entry->value, entry->create_revision, entry->mod_revision);
    if (copy->modes != entry->value.modes && tenure_use(keeper->options.agent, tenure, &use))
        claim.wanted.modes &= copy->modes | use.held;
    if (claim.wanted.modes != 0) {
        key_set_granted(key, &claim, cluster_clock_ns());
        key->usable = copy->modes;
        key->open = copy->open & copy->modes;
    }
    return true;
}

void claims_adopt(struct keeper *keeper)
{
    uint32_t end = tenure_end(keeper->table);
    struct tenure_copy copy;

    keeper->term.must_adopt = false;
    for (uint32_t tenure = 1; tenure < end; tenure++) {
        if (tenure_read(keeper->table, tenure, &copy) && !adopt(keeper, tenure, &copy)) {
            term_end(keeper, TAKEN_AWAY);
            return;
        }
    }
}
