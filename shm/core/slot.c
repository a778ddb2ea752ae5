#include "shm/core/slot.h"

#include <string.h>

enum {
    LABEL_WORDS = LABEL_SIZE / 8,
    LABEL_READS_MAX =
        10000, /* a session that does nothing but change its label is not waited for */
    COUNTER_COUNT = sizeof(struct counters) / sizeof(uint64_t),
};

uint64_t slot_next_session(const struct table *table)
{
    return atomic_fetch_add(&table->header->last_session, 1) + 1;
}

static void write_label(_Atomic uint64_t *to, const uint64_t words[LABEL_WORDS])
{
    for (size_t i = 0; i < LABEL_WORDS; i++)
        SET(to[i], words[i]);
}

static void slot_fill(struct slot *slot, const struct identity *identity)
{
    _Atomic uint64_t *counters = (_Atomic uint64_t *)&slot->counters;
    uint64_t label[LABEL_WORDS];

    memcpy(label, identity->label, sizeof label);
    /*
     * After the slot was freed, so that take_over never sees the new session as SLOT_DEAD. Before
     * the rest, so that slot_identify can tell that it read a mixture: pairs with its fence.
     */
    RELEASE(slot->session, identity->session);
    atomic_thread_fence(memory_order_release);
    write_label(slot->label, label);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        SET(counters[i], 0);
    SET(slot->pid, identity->pid);
    SET(slot->uid, identity->uid);
    SET(slot->connected_s, identity->connected_s);
    SET(slot->bucket, 0);
    SET(slot->suspect, 0);
    SET(slot->moving, 0);
    SET(slot->extension, 0);
    SET(slot->has_chunks, 0);
    SET(slot->asleep, 0);
    SET(slot->wait_record, 0);
    /* The serial runs on through the slot's sessions, so no old cancel or report can match. */
    SET(slot->wait_serial, (GET(slot->wait_serial) + 1) & ~UINT64_C(1));
}

uint32_t slot_admit(const struct table *table, const struct identity *identity, uint32_t first)
{
    uint32_t end = first < FIRST_CLIENT_SLOT ? FIRST_CLIENT_SLOT : table->slot_count;

    for (uint32_t i = first; i < end; i++) {
        struct slot *slot = &table->slots[i];

        if (GET(slot->state) != SLOT_FREE)
            continue;
        if (table_slots_used(table) <= i)
            atomic_store(&table->header->slots_used, i + 1);
        slot_fill(slot, identity);
        RELEASE(slot->state, SLOT_LIVE); /* pairs with slot_identify */
        /* Either table_retire sees this active_id, or the check below sees that it has run. */
        atomic_store(&slot->active_id, identity->session);
        if (atomic_load(&table->header->retired) != TABLE_IN_SERVICE)
            SET(slot->active_id, 0);
        return i;
    }
    return 0;
}

void slot_free(const struct table *table, uint32_t index)
{
    struct slot *slot = &table->slots[index];
    uint32_t used = table_slots_used(table);

    /* Freed first: a daemon killed here loses some counts, but never counts them twice. */
    RELEASE(slot->state, SLOT_FREE); /* pairs with slot_identify */
    /* Nor does a reader that sees the new sums and then reads the slot. */
    atomic_thread_fence(memory_order_release);
    if (index >= FIRST_CLIENT_SLOT)
        counters_add(&table->header->departed, &slot->counters);
    while (used > FIRST_CLIENT_SLOT && GET(table->slots[used - 1].state) == SLOT_FREE)
        used--;
    atomic_store(&table->header->slots_used, used);
}

/* Each release store pairs with read_label's first load, and each fence with its fence. */
void slot_set_label(struct slot *slot, const char *label)
{
    uint32_t version = GET(slot->label_version);
    uint64_t words[LABEL_WORDS] = {0};

    memcpy(words, label, strnlen(label, LABEL_SIZE - 1));
    atomic_thread_fence(memory_order_release);
    write_label(slot->next_label, words);
    RELEASE(slot->label_version, version + 1);
    atomic_thread_fence(memory_order_release);
    write_label(slot->label, words);
    RELEASE(slot->label_version, version + 2 != 0 ? version + 2 : 2); /* 0 means never changed */
}

static void read_label(const struct slot *slot, char out[LABEL_SIZE])
{
    bool may_change = slot_has_new_library(slot);
    uint64_t words[LABEL_WORDS];

    for (int reads = 0; reads < LABEL_READS_MAX; reads++) {
        uint32_t version = ACQUIRE(slot->label_version);
        const _Atomic uint64_t *from =
            may_change && version % 2 != 0 ? slot->next_label : slot->label;

        for (size_t i = 0; i < LABEL_WORDS; i++)
            words[i] = GET(from[i]);
        atomic_thread_fence(memory_order_acquire);
        if (GET(slot->label_version) == version)
            break;
    }
    memcpy(out, words, LABEL_SIZE);
    out[LABEL_SIZE - 1] = '\0';
}

bool slot_changed_label(const struct table *table, uint32_t index, uint64_t session,
                        char label[LABEL_SIZE])
{
    const struct slot *slot = &table->slots[index];
    struct identity who;

    if (!slot_has_new_library(slot) || GET(slot->label_version) == 0 ||
        !slot_identify(table, index, &who) || who.session != session)
        return false;
    memcpy(label, who.label, LABEL_SIZE);
    return true;
}

uint64_t slot_sibling_group(const struct table *table, uint32_t index)
{
    const struct slot *slot = &table->slots[index];

    return slot_has_new_library(slot) ? GET(slot->sibling_group)
                                      : sibling_group_of(GET(slot->session), index);
}

/* A daemon of release 0.1 leaves these fields as the slot's last session had them. */
void slot_note_new_library(struct slot *slot, uint64_t sibling_group)
{
    SET(slot->sibling_group, sibling_group);
    SET(slot->label_version, 0);
    RELEASE(slot->new_library, GET(slot->session)); /* pairs with slot_has_new_library */
}

bool slot_identify(const struct table *table, uint32_t index, struct identity *out)
{
    const struct slot *slot;
    uint32_t state;

    if (index >= table->slot_count)
        return false;
    slot = &table->slots[index];
    out->session = ACQUIRE(slot->session); /* keeps this ahead of the state */
    state = ACQUIRE(slot->state);          /* pairs with slot_admit */
    if (state == SLOT_FREE || state > SLOT_DEAD)
        return false;
    out->state = (enum slot_state)state;
    out->pid = GET(slot->pid);
    out->uid = GET(slot->uid);
    out->connected_s = GET(slot->connected_s);
    read_label(slot, out->label);
    atomic_thread_fence(memory_order_acquire); /* pairs with slot_fill */
    return GET(slot->session) == out->session;
}

uint32_t slot_find(const struct table *table, uint64_t session)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++)
        if (GET(table->slots[i].session) == session && GET(table->slots[i].state) != SLOT_FREE)
            return i;
    return 0;
}

void counters_add(struct counters *sum, const struct counters *counters)
{
    _Atomic uint64_t *to = (_Atomic uint64_t *)sum;
    const _Atomic uint64_t *from = (const _Atomic uint64_t *)counters;

    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counter_add(&to[i], GET(from[i]));
}
