#include "client/owner/resource.h"

#include "client/core/cancellation.h"
#include "client/core/session.h"

#include <inttypes.h>
#include <string.h>

enum {
    GROUP_SIZE = 16,
    KEPT_SIZE = 4096, /* a larger table is freed when it empties */
    RANK_BITS = 33,
};

/* One bit for each place of a group: bit 4 * n for place n. */
typedef uint64_t places;
#define ALL_PLACES UINT64_C(0x1111111111111111)

typedef uint8_t tags __attribute__((vector_size(GROUP_SIZE), aligned(8)));
typedef uint64_t halves __attribute__((vector_size(GROUP_SIZE)));

/*
 * The table's places come in groups, which are described after the last place. A resource goes in
 * the first group with room, from the one that its hash names. It is found by comparing a byte of
 * the hash with all of a group's at once, and is removed by clearing a bit, so that neither has a
 * branch that is hard to predict.
 */
struct resource_group {
    tags tags; /* a half for the even places and one for the odd, each from its low byte up */
    places used;
    size_t passed; /* resources that are further on because this group was full */
};

static size_t table_bytes(size_t size)
{
    return size * sizeof(struct resource) + size / GROUP_SIZE * sizeof(struct resource_group);
}

static inline struct resource_group *group_at(const struct resources *resources, size_t index)
{
    return (struct resource_group *)(resources->table + resources->size) + index;
}

static inline size_t group_wrap(const struct resources *resources, size_t index)
{
    return index & (resources->size / GROUP_SIZE - 1);
}

static inline unsigned first_place(places set)
{
    return (unsigned)__builtin_ctzll(set) / 4;
}

static inline struct resource *first_of(const struct resources *resources, size_t group, places set)
{
    return &resources->table[group * GROUP_SIZE + first_place(set)];
}

static inline uint64_t hash_of(const hf_resource_kind *kind, uint64_t value)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = value * golden + (uintptr_t)kind;

    /* Twice, for one multiplication leaves aligned values in clusters. */
    return (mixed ^ mixed >> 32) * golden;
}

static inline size_t home_of(const struct resources *resources, uint64_t hash)
{
    return group_wrap(resources, hash >> 32);
}

static inline uint8_t tag_of(uint64_t hash)
{
    return hash >> 56;
}

/* The used places whose tag is that of a hash. */
static inline places group_match(const struct resource_group *group, uint64_t hash)
{
    const uint64_t low_nibbles = UINT64_C(0x0f0f0f0f0f0f0f0f);
    halves equal = (halves)(group->tags == tag_of(hash));

    return ((equal[0] & low_nibbles) | (equal[1] & ~low_nibbles)) & group->used;
}

struct position {
    struct resource *resource;
    size_t group;
    places place;
};

ALWAYS_INLINE bool group_find(const struct resources *resources, size_t group, uint64_t hash,
                              const hf_resource_kind *kind, uint64_t value, struct position *out)
{
    for (places set = group_match(group_at(resources, group), hash); set != 0; set &= set - 1) {
        *out = (struct position){first_of(resources, group, set), group, set & -set};
        if (likely(out->resource->value == value && out->resource->kind == kind))
            return true;
    }
    return false;
}

ALWAYS_INLINE bool table_find(const struct resources *resources, uint64_t hash,
                              const hf_resource_kind *kind, uint64_t value, struct position *out)
{
    size_t home = home_of(resources, hash), group = home;

    while (!group_find(resources, group, hash, kind, value, out)) {
        if (likely(group_at(resources, group)->passed == 0))
            return false;
        group = group_wrap(resources, group + 1);
        if (group == home)
            return false;
    }
    return true;
}

/* For one that is not there yet. */
ALWAYS_INLINE void table_insert(struct resources *resources, uint64_t hash,
                                struct resource resource)
{
    const tags place_of_tag = (tags)(halves){0x0e0c0a0806040200, 0x0f0d0b0907050301};
    size_t index = home_of(resources, hash);
    struct resource_group *group;
    places vacant;
    tags chosen;

    while ((vacant = ALL_PLACES & ~(group = group_at(resources, index))->used) == 0) {
        group->passed++;
        index = group_wrap(resources, index + 1);
    }
    /* All the tags are stored, since reading them would have to wait for a store of one byte. */
    chosen = (tags)(place_of_tag == (uint8_t)first_place(vacant));
    group->tags = (group->tags & ~chosen) | (chosen & tag_of(hash));
    group->used |= vacant & -vacant;
    *first_of(resources, index, vacant) = resource;
    resources->count++;
}

static NOINLINE void table_add(struct resources *resources, const hf_resource_kind *kind,
                               uint64_t value)
{
    uint64_t hash = hash_of(kind, value);
    struct position found;

    if (table_find(resources, hash, kind, value, &found))
        found.resource->copies++;
    else
        table_insert(resources, hash, (struct resource){kind, value, 1});
}

/* Takes one copy away. Says whether that was the last. */
ALWAYS_INLINE bool table_drop(struct resources *resources, struct position position)
{
    if (unlikely(position.resource->copies > 1)) {
        position.resource->copies--;
        return false;
    }
    group_at(resources, position.group)->used ^= position.place;
    resources->count--;
    return true;
}

static bool table_forget(struct resources *resources, const hf_resource_kind *kind, uint64_t value)
{
    uint64_t hash = hash_of(kind, value);
    struct position found;

    if (!table_find(resources, hash, kind, value, &found))
        return false;
    if (table_drop(resources, found))
        for (size_t at = home_of(resources, hash); at != found.group;
             at = group_wrap(resources, at + 1))
            group_at(resources, at)->passed--;
    if (resources->count == 0 && resources->size > KEPT_SIZE)
        resources_deinit(resources);
    return true;
}

/* Doubles the table, or makes one and moves the first few resources into it. */
static NOINLINE bool table_grow(struct resources *resources)
{
    struct resources old = {.table = resources->table, .size = resources->size};
    size_t size = old.size > 0 ? 2 * old.size : GROUP_SIZE;
    struct resource *table = block_new(table_bytes(size));

    if (table == NULL)
        return false;
    resources->table = table;
    resources->size = size;
    resources->count = 0;
    for (size_t group = 0; group < old.size / GROUP_SIZE; group++) {
        for (places set = group_at(&old, group)->used; set != 0; set &= set - 1) {
            const struct resource *resource = first_of(&old, group, set);

            table_insert(resources, hash_of(resource->kind, resource->value), *resource);
        }
    }
    for (uint32_t i = 0; i < resources->recent_count; i++)
        table_add(resources, resources->recent[i].kind, resources->recent[i].value);
    resources->recent_count = 0;
    resources_deinit(&old);
    return true;
}

/* For one more resource. The table is kept at most three quarters full. */
static inline bool has_room(const struct resources *resources)
{
    return resources->table == NULL ? resources->recent_count < RECENT_RESOURCES
                                    : resources->count < resources->size / 4 * 3;
}

static bool make_room(struct resources *resources)
{
    return has_room(resources) || table_grow(resources);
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
    resources->count = resources->recent_count;
    for (size_t group = 0; group < resources->size / GROUP_SIZE; group++)
        for (places set = group_at(resources, group)->used; set != 0; set &= set - 1)
            items[resources->count++] = *first_of(resources, group, set);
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
    block_free(resources->table, table_bytes(resources->size));
    resources->table = NULL;
    resources->size = 0;
}

static inline hf_status admit_owner(hf_owner *owner)
{
    if (owner == NULL)
        return fail(NULL, HF_INVALID, "the owner is NULL: pass one from hf_owner_current");
    return session_admit(owner->session, GATE_CALLBACK);
}

static inline bool kind_is_valid(const hf_resource_kind *kind)
{
    return kind != NULL && kind->release != NULL && kind->flags == 0 &&
           (kind->phase == HF_BEFORE_LOCKS || kind->phase == HF_AFTER_LOCKS);
}

static hf_status check_kind(hf_session *s, const hf_resource_kind *kind)
{
    if (kind_is_valid(kind))
        return HF_OK;
    if (kind == NULL || kind->release == NULL)
        return fail(s, HF_INVALID, "the resource kind, or its release function, is NULL");
    if (kind->flags != 0)
        return fail_flags(s, "a resource kind", kind->flags, "none");
    return fail(s, HF_INVALID,
                "the resource kind's phase is %d: use HF_BEFORE_LOCKS or HF_AFTER_LOCKS",
                (int)kind->phase);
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

ALWAYS_INLINE void resources_add(struct resources *resources, const hf_resource_kind *kind,
                                 uint64_t value)
{
    resources->is_reserved = false;
    if (resources->table == NULL)
        resources->recent[resources->recent_count++] = (struct resource){kind, value, 1};
    else
        table_add(resources, kind, value);
}

static NOINLINE hf_status remember_carefully(hf_owner *owner, const hf_resource_kind *kind,
                                             uint64_t value)
{
    hf_status status = admit_owner(owner);

    /* A reservation holds even if the table has been lost since. */
    if (status == HF_OK || (status == HF_LOST && owner->resources.is_reserved))
        status = check_kind(owner->session, kind);
    if (status != HF_OK)
        return status;
    if (!make_room(&owner->resources))
        return fail_memory(owner->session);
    resources_add(&owner->resources, kind, value);
    return HF_OK;
}

hf_status hf_remember(hf_owner *owner, const hf_resource_kind *kind, uint64_t value)
{
    if (unlikely(owner == NULL || !session_is_open(owner->session) || !kind_is_valid(kind) ||
                 !has_room(&owner->resources)))
        return remember_carefully(owner, kind, value);
    resources_add(&owner->resources, kind, value);
    return HF_OK;
}

ALWAYS_INLINE bool recent_forget(struct resources *resources, const hf_resource_kind *kind,
                                 uint64_t value)
{
    for (uint32_t i = resources->recent_count; i-- > 0;) {
        if (resources->recent[i].value == value && resources->recent[i].kind == kind) {
            resources->recent[i] = resources->recent[--resources->recent_count];
            return true;
        }
    }
    return false;
}

static bool resources_forget(struct resources *resources, const hf_resource_kind *kind,
                             uint64_t value)
{
    return resources->table == NULL ? recent_forget(resources, kind, value)
                                    : table_forget(resources, kind, value);
}

ALWAYS_INLINE bool forget_at_home(struct resources *resources, size_t home, uint64_t hash,
                                  const hf_resource_kind *kind, uint64_t value)
{
    struct position found;

    if (unlikely(!group_find(resources, home, hash, kind, value, &found)))
        return false;
    table_drop(resources, found);
    return true;
}

/* The usual cases of resources_forget. */
ALWAYS_INLINE bool forget_quickly(struct resources *resources, const hf_resource_kind *kind,
                                  uint64_t value)
{
    uint64_t hash = hash_of(kind, value);

    if (resources->size == 0)
        return recent_forget(resources, kind, value);
    /* So that reading the only group need not wait for the hash. */
    if (resources->size == GROUP_SIZE)
        return forget_at_home(resources, 0, hash, kind, value);
    return (resources->size <= KEPT_SIZE || resources->count > 1) &&
           forget_at_home(resources, home_of(resources, hash), hash, kind, value);
}

static NOINLINE hf_status forget_carefully(hf_owner *owner, const hf_resource_kind *kind,
                                           uint64_t value)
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

/* A kind that is found was checked when it was remembered, and a lost session may forget too. */
hf_status hf_forget(hf_owner *owner, const hf_resource_kind *kind, uint64_t value)
{
    if (likely(owner != NULL && GET(*owner->session->process_epoch) == owner->session->open_epoch &&
               forget_quickly(&owner->resources, kind, value)))
        return HF_OK;
    return forget_carefully(owner, kind, value);
}
