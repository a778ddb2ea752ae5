#include "client/pool/hold.h"

#include "client/pool/permit.h"
#include "shm/cluster/tenure.h"
#include "shm/lock/extension.h"

#include <stdlib.h>

enum {
    LEAST_CHAINS = 64,
    /* Spare holds and empty chains are kept up to this many. */
    ALWAYS_KEPT = 2048,
    /* So many locks have pushed their buckets out of the nearer caches by their release. */
    COLD_FROM = 2048,
    FETCH_DISTANCE = 8, /* holds */
};

static struct extra_hold **chain_of(const struct extras *extras, const struct entry *entry,
                                    const struct holdset *set)
{
    uint64_t hash = key_hash(0, (struct key){(uintptr_t)entry, (uintptr_t)set});

    return &extras->chains[(hash >> 32) & (extras->size - 1)];
}

static void extra_insert(struct extras *extras, struct extra_hold *extra)
{
    struct extra_hold **chain = chain_of(extras, extra->entry, extra->hold.set);

    extra->next = *chain;
    *chain = extra;
}

static void extra_remove(struct extras *extras, const struct extra_hold *extra)
{
    struct extra_hold **link = chain_of(extras, extra->entry, extra->hold.set);

    while (*link != extra)
        link = &(*link)->next;
    *link = extra->next;
}

static void free_chains(struct extras *extras)
{
    block_free(extras->chains, extras->size * sizeof(struct extra_hold *));
    extras->chains = NULL;
    extras->size = 0;
}

static bool extras_grow(struct extras *extras)
{
    struct extras larger = *extras;

    larger.size = extras->size > 0 ? 2 * extras->size : LEAST_CHAINS;
    larger.chains = block_new(larger.size * sizeof(struct extra_hold *));
    if (larger.chains == NULL)
        return false;
    for (size_t i = 0; i < extras->size; i++) {
        for (struct extra_hold *extra = extras->chains[i], *next; extra != NULL; extra = next) {
            next = extra->next;
            extra_insert(&larger, extra);
        }
    }
    free_chains(extras);
    *extras = larger;
    return true;
}

static struct extra_hold *extra_new(struct extras *extras)
{
    struct extra_hold *extra = extras->spare;

    if (extras->count == extras->size && !extras_grow(extras))
        return NULL;
    if (extra == NULL)
        return malloc(sizeof *extra);
    extras->spare = extra->next;
    extras->spare_count--;
    return extra;
}

static void extra_free(struct extras *extras, struct extra_hold *extra)
{
    extra_remove(extras, extra);
    extra->entry->extras--;
    if (extras->spare_count < ALWAYS_KEPT) {
        extra->next = extras->spare;
        extras->spare = extra;
        extras->spare_count++;
    } else {
        free(extra);
    }
    if (--extras->count == 0 && extras->size > ALWAYS_KEPT)
        free_chains(extras);
}

static struct entry *entry_of(struct hold *hold)
{
    return hold->flags & HOLD_EXTRA ? CONTAINER_OF(hold, struct extra_hold, hold)->entry
                                    : CONTAINER_OF(hold, struct entry, hold);
}

struct hold *hold_find(const hf_session *s, struct entry *entry, const struct holdset *set)
{
    if (entry->hold.set == set)
        return &entry->hold;
    if (entry->extras == 0)
        return NULL;
    for (struct extra_hold *extra = *chain_of(&s->extras, entry, set); extra != NULL;
         extra = extra->next)
        if (extra->entry == entry && extra->hold.set == set)
            return &extra->hold;
    return NULL;
}

hf_status hold_add(hf_session *s, struct entry *entry, struct holdset *set)
{
    struct hold *hold = hold_find(s, entry, set);
    struct extra_hold *extra;

    if (hold != NULL && hold->count == UINT32_MAX)
        return fail(s, HF_FULL, "one owner may hold a lock %u times at most: unlock it as often",
                    UINT32_MAX);
    if (hold != NULL) {
        hold->count++;
    } else if (entry->hold.set == NULL) {
        entry_hold(entry, set, entry->hold.flags);
    } else {
        extra = extra_new(&s->extras);
        if (extra == NULL)
            return fail_memory(s);
        *extra = (struct extra_hold){{.set = set, .count = 1, .flags = HOLD_EXTRA}, entry, NULL};
        list_push(&set->holds, &extra->hold.link);
        extra_insert(&s->extras, extra);
        entry->extras++;
        s->extras.count++;
    }
    return HF_OK;
}

/* A key's token is the greatest among the session's holds of it, and must not fall with one. */
static void pass_token_on(hf_session *s, const struct entry *entry, struct key key)
{
    const struct record *record = entry_record(s, entry);

    for (const struct entry *other = *cache_chain(&s->cache, key_place(&s->table, key));
         other != NULL; other = other->next) {
        struct record *heir = entry_record(s, other);

        if (other->key_lo == key.lo && entry_key(other).hi == key.hi &&
            GET(heir->token) < GET(record->token) &&
            name_cells_equal(&s->table, GET(heir->name), GET(record->name), key_name_length(key)))
            SET(heir->token, GET(record->token));
    }
}

static void release_cluster_key(hf_session *s, struct entry *entry)
{
    struct key key = entry_key(entry);

    pass_token_on(s, entry, key);
    s->pool.held--;
    pool_evict(s, entry);
    tenure_report_release(&s->table, key);
}

static NOINLINE void release_other_than_lock(hf_session *s, struct entry *entry)
{
    if (entry->hold.flags & ENTRY_CLUSTER) {
        release_cluster_key(s, entry);
    } else if (entry->hold.flags & ENTRY_PERMIT) {
        permit_release(s, entry, cache_chain(&s->cache, key_place(&s->table, entry_key(entry))));
    } else {
        extension_release(&s->table, entry->record, s->agent.index);
        session_set_gate(s, GATE_EXTENSION, false);
    }
}

void entry_release(hf_session *s, struct entry *entry)
{
    if (unlikely(entry->hold.flags & (ENTRY_EXTENSION | ENTRY_PERMIT | ENTRY_CLUSTER))) {
        release_other_than_lock(s, entry);
        return;
    }
    if (entry->hold.flags & ENTRY_ROBUST) {
        /* The guarded work is over before this, and a robust record is always linked. */
        RELEASE(entry_record(s, entry)->robust, 0);
        IN_CASE_OF_DEATH();
    }
    s->pool.held--;
    pool_evict(s, entry);
}

ALWAYS_INLINE void entry_release_quickly(hf_session *s, struct entry *entry)
{
    uint32_t place;

    if (entry_leave_cached(s, entry))
        return;
    place = key_place(&s->table, entry_key(entry));
    if (unlikely(!entry_release_solo(s, entry, cache_chain(&s->cache, place), place,
                                     entry_is_named(entry))))
        entry_release(s, entry);
}

/* Forgets a hold that is off its list. Returns its entry if nobody holds that any more. */
ALWAYS_INLINE struct entry *forget(hf_session *s, struct hold *hold)
{
    struct entry *entry = entry_of(hold);

    if (unlikely(hold->flags & HOLD_EXTRA))
        extra_free(&s->extras, CONTAINER_OF(hold, struct extra_hold, hold));
    else
        hold->set = NULL;
    return entry->hold.set == NULL && entry->extras == 0 ? entry : NULL;
}

void hold_subtract(hf_session *s, struct hold *hold)
{
    struct entry *entry;

    if (--hold->count > 0)
        return;
    list_remove(&hold->link);
    entry = forget(s, hold);
    if (entry != NULL)
        entry_release_quickly(s, entry);
}

/* Starts fetching what the release of a hold will write. Returns the next hold's link. */
static inline struct link *fetch_ahead(const hf_session *s, struct link *link)
{
    uint32_t place =
        key_place(&s->table, entry_key(entry_of(CONTAINER_OF(link, struct hold, link))));

    __builtin_prefetch(&s->table.buckets[bucket_at(&s->table, place)], 1);
    __builtin_prefetch(cache_chain(&s->cache, place), 1);
    return link->next;
}

void holds_release(hf_session *s, struct holdset *set, bool in_table)
{
    struct link *link = set->holds.next;
    struct link *ahead = s->pool.held >= COLD_FROM ? link : &set->holds;

    for (int i = 0; i < FETCH_DISTANCE && ahead != &set->holds; i++)
        ahead = fetch_ahead(s, ahead);
    while (link != &set->holds) {
        struct hold *hold = CONTAINER_OF(link, struct hold, link);
        struct entry *entry;

        if (unlikely(ahead != &set->holds))
            ahead = fetch_ahead(s, ahead);
        link = link->next;
        entry = forget(s, hold);
        if (entry != NULL && in_table)
            entry_release_quickly(s, entry);
    }
    list_init(&set->holds);
}

static bool is_smaller(const struct holdset *a, const struct holdset *b)
{
    const struct link *in_a = a->holds.next;
    const struct link *in_b = b->holds.next;

    while (in_a != &a->holds && in_b != &b->holds) {
        in_a = in_a->next;
        in_b = in_b->next;
    }
    return in_b != &b->holds;
}

static void hold_transfer(hf_session *s, struct hold *hold, struct holdset *to)
{
    struct hold *twin = hold_find(s, entry_of(hold), to);

    list_remove(&hold->link);
    if (twin != NULL) {
        if (__builtin_add_overflow(twin->count, hold->count, &twin->count))
            twin->count = UINT32_MAX;
        forget(s, hold);
        return;
    }
    if (hold->flags & HOLD_EXTRA)
        extra_remove(&s->extras, CONTAINER_OF(hold, struct extra_hold, hold));
    hold->set = to;
    if (hold->flags & HOLD_EXTRA)
        extra_insert(&s->extras, CONTAINER_OF(hold, struct extra_hold, hold));
    list_push(&to->holds, &hold->link);
}

void holds_transfer(hf_session *s, struct holdset **from, struct holdset **to)
{
    if (is_smaller(*to, *from)) {
        struct holdset *smaller = *to;

        *to = *from;
        *from = smaller;
    }
    for (struct link *link = (*from)->holds.prev, *newer; link != &(*from)->holds; link = newer) {
        newer = link->prev;
        hold_transfer(s, CONTAINER_OF(link, struct hold, link), *to);
    }
}

void holds_follow_moves(hf_session *s)
{
    struct extras *extras = &s->extras;

    for (size_t i = 0; i < extras->size; i++) {
        for (struct extra_hold **link = &extras->chains[i], *extra; (extra = *link) != NULL;) {
            if (extra->entry->hold.flags == ENTRY_VACATED) {
                *link = extra->next;
                extra->entry = extra->entry->moved_to;
                extra_insert(extras, extra);
            } else {
                link = &extra->next;
            }
        }
    }
}

void holds_deinit(hf_session *s)
{
    for (struct extra_hold *extra = s->extras.spare, *next; extra != NULL; extra = next) {
        next = extra->next;
        free(extra);
    }
    free_chains(&s->extras);
}
