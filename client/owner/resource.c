#include "client/owner/resource.h"

#include "client/core/cancellation.h"
#include "client/core/session.h"

#include <inttypes.h>
#include <string.h>

enum {
    LEAST_SIZE = 32,  /* at most half full, this leaves room for the recent ones at the end */
    KEPT_SIZE = 4096, /* a larger table is freed when it empties */
    RANK_BITS = 33,
};

static size_t home_of(const struct resources *resources, const hf_resource_kind *kind,
                      uint64_t value)
{
    /* Twice, for one multiplication leaves aligned values in clusters. */
    uint64_t hash = key_hash(key_hash(0, (struct key){value, (uintptr_t)kind}), (struct key){0});

    return hash >> (64 - __builtin_ctzl(resources->size));
}

/* Where a resource is, or the empty place where it would go. */
static inline struct resource *place_of(const struct resources *resources,
                                        const hf_resource_kind *kind, uint64_t value)
{
    size_t at = home_of(resources, kind, value);

    while (resources->table[at].kind != NULL &&
           (resources->table[at].kind != kind || resources->table[at].value != value))
        at = (at + 1) & (resources->size - 1);
    return &resources->table[at];
}

static void table_add(struct resources *resources, struct resource resource)
{
    struct resource *place = place_of(resources, resource.kind, resource.value);

    if (place->kind != NULL) {
        place->copies += resource.copies;
    } else {
        *place = resource;
        resources->count++;
    }
}

/* Closes the gap, by moving back whatever was pushed past it. */
static void table_remove(struct resources *resources, const struct resource *place)
{
    size_t mask = resources->size - 1;
    size_t gap = (size_t)(place - resources->table);

    for (size_t at = (gap + 1) & mask; resources->table[at].kind != NULL; at = (at + 1) & mask) {
        const struct resource *resource = &resources->table[at];

        if (((at - home_of(resources, resource->kind, resource->value)) & mask) >=
            ((at - gap) & mask)) {
            resources->table[gap] = *resource;
            gap = at;
        }
    }
    resources->table[gap].kind = NULL;
    if (--resources->count == 0 && resources->size > KEPT_SIZE)
        resources_deinit(resources);
}

static bool table_grow(struct resources *resources)
{
    struct resources old = *resources;
    size_t size = old.size > 0 ? 2 * old.size : LEAST_SIZE;
    struct resource *table = block_new(size * sizeof *table);

    if (table == NULL)
        return false;
    resources->table = table;
    resources->size = size;
    resources->count = 0;
    for (size_t i = 0; i < old.size; i++)
        if (old.table[i].kind != NULL)
            table_add(resources, old.table[i]);
    resources_deinit(&old);
    return true;
}

/* Makes room among the recent ones. */
static bool make_room(struct resources *resources)
{
    if (resources->recent_count < RECENT_RESOURCES)
        return true;
    if (2 * (resources->count + RECENT_RESOURCES) > resources->size && !table_grow(resources))
        return false;
    while (resources->recent_count > 0)
        table_add(resources, resources->recent[--resources->recent_count]);
    return true;
}

static uint64_t rank_of(const struct resource *resource)
{
    return (uint64_t)(resource->kind->phase == HF_AFTER_LOCKS) << 32 |
           ((uint32_t)resource->kind->priority ^ UINT32_C(0x80000000));
}

/* Puts first those whose rank lacks the highest bit that differs. Returns how many; 0 if none does.
 */
static size_t partition(struct resource *items, size_t count)
{
    uint64_t differing = 0;
    size_t low = 0;
    int bit;

    for (size_t i = 1; i < count; i++)
        differing |= rank_of(&items[i]) ^ rank_of(&items[0]);
    if (differing == 0)
        return 0;
    bit = 63 - __builtin_clzll(differing);
    for (size_t i = 0; i < count; i++) {
        if (!(rank_of(&items[i]) >> bit & 1)) {
            struct resource lower = items[i];

            items[i] = items[low];
            items[low++] = lower;
        }
    }
    return low;
}

/* A radix sort in place, of at most one pass for each bit of a rank. */
static void sort_by_rank(struct resource *items, size_t count)
{
    size_t ends[RANK_BITS + 1] = {count};
    size_t depth = 1;

    for (size_t start = 0; depth > 0;) {
        size_t low = partition(items + start, ends[depth - 1] - start);

        if (low > 0 && depth <= RANK_BITS)
            ends[depth++] = start + low;
        else
            start = ends[--depth];
    }
}

static struct resource *gather(struct resources *resources)
{
    struct resource *items = resources->table != NULL ? resources->table : resources->recent;

    if (resources->is_sorted)
        return items;
    resources->count = 0;
    for (size_t i = 0; resources->table != NULL && i < resources->size; i++)
        if (items[i].kind != NULL)
            items[resources->count++] = items[i];
    memmove(items + resources->count, resources->recent, resources->recent_count * sizeof *items);
    resources->count += resources->recent_count;
    sort_by_rank(items, resources->count);
    resources->is_sorted = true;
    return items;
}

/* A thread that was canceled in a callback would leave its owner half ended. */
static void resource_release(const struct resource *resource, bool commit)
{
    DEFER_CANCELLATION();

    for (uint64_t copy = 0; copy < resource->copies; copy++)
        resource->kind->release(resource->value, commit, resource->kind->arg);
}

void resources_release(struct resources *resources, hf_phase phase, bool commit)
{
    const struct resource *items = gather(resources);

    for (; resources->released < resources->count; resources->released++) {
        const struct resource *resource = &items[resources->released];

        if (phase == HF_BEFORE_LOCKS && resource->kind->phase != HF_BEFORE_LOCKS)
            return;
        resource_release(resource, commit);
    }
}

void resources_deinit(struct resources *resources)
{
    block_free(resources->table, resources->size * sizeof *resources->table);
    resources->table = NULL;
    resources->size = 0;
}

static inline hf_status admit_owner(hf_owner *owner)
{
    if (owner == NULL)
        return fail(NULL, HF_INVALID, "the owner is NULL: pass one from hf_owner_current");
    return session_admit(owner->session, GATE_CALLBACK);
}

ALWAYS_INLINE hf_status check_kind(hf_session *s, const hf_resource_kind *kind)
{
    if (kind == NULL || kind->release == NULL)
        return fail(s, HF_INVALID, "the resource kind, or its release function, is NULL");
    if (kind->phase != HF_BEFORE_LOCKS && kind->phase != HF_AFTER_LOCKS)
        return fail(s, HF_INVALID,
                    "the resource kind's phase is %d: use HF_BEFORE_LOCKS or HF_AFTER_LOCKS",
                    (int)kind->phase);
    return kind->flags == 0 ? HF_OK : fail_flags(s, "a resource kind", kind->flags, "none");
}

hf_status hf_reserve(hf_owner *owner)
{
    hf_status status = admit_owner(owner);

    if (status != HF_OK)
        return status;
    if (!make_room(&owner->resources))
        return fail_memory(owner->session);
    owner->resources.is_reserved = true;
    return HF_OK;
}

hf_status hf_remember(hf_owner *owner, const hf_resource_kind *kind, uint64_t value)
{
    hf_status status = admit_owner(owner);
    struct resources *resources;

    /* A reservation holds even if the table has been lost since. */
    if (status == HF_OK || (status == HF_LOST && owner->resources.is_reserved))
        status = check_kind(owner->session, kind);
    if (status != HF_OK)
        return status;
    resources = &owner->resources;
    if (!make_room(resources))
        return fail_memory(owner->session);
    resources->recent[resources->recent_count++] = (struct resource){kind, value, 1};
    resources->is_reserved = false;
    return HF_OK;
}

static bool resources_forget(struct resources *resources, const hf_resource_kind *kind,
                             uint64_t value)
{
    struct resource *place;

    for (uint32_t i = resources->recent_count; i-- > 0;) {
        if (resources->recent[i].value == value && resources->recent[i].kind == kind) {
            resources->recent[i] = resources->recent[--resources->recent_count];
            return true;
        }
    }
    if (resources->count == 0)
        return false;
    place = place_of(resources, kind, value);
    if (place->kind == NULL)
        return false;
    if (--place->copies == 0)
        table_remove(resources, place);
    return true;
}

hf_status hf_forget(hf_owner *owner, const hf_resource_kind *kind, uint64_t value)
{
    hf_status status = admit_owner(owner);
    char name[128];

    /* The caller has released the resource, so even a lost session must not release it again. */
    if (status == HF_OK || status == HF_LOST)
        status = check_kind(owner->session, kind);
    if (status != HF_OK || resources_forget(&owner->resources, kind, value))
        return status;
    text_escape(name, sizeof name, kind->name, kind->name != NULL ? strlen(kind->name) : 0);
    return fail(owner->session, HF_NOT_HELD,
                "the owner \"%s\" does not remember %" PRIu64 " of the kind \"%s\": forget it from "
                "the owner that remembered it",
                owner->name, value, name);
}
