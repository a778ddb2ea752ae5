#include "shm/cluster/petition.h"

#include "common/mode.h"
#include "shm/cluster/layout.h"
#include "shm/cluster/mend.h"
#include "shm/cluster/news.h"
#include "shm/core/futex.h"

#include <string.h>

static uint64_t word_of(uint64_t serial, enum petition_state state)
{
    return serial << PETITION_STATE_BITS | state;
}

static uint64_t serial_in(uint64_t word)
{
    return word >> PETITION_STATE_BITS;
}

static enum petition_state state_in(uint64_t word)
{
    uint64_t state = word % (1U << PETITION_STATE_BITS);

    return state <= PETITION_FULL ? (enum petition_state)state : PETITION_NONE;
}

/* For a slot that exists. It is backed only if the slot has had a petition. */
static struct petition_body *body_of(const struct table *table, uint32_t slot)
{
    const struct sparse_array *bodies = &table->cluster.bodies;

    if (slot >= GET(bodies->open))
        sparse_open(bodies, slot, PETITION_BODY_SIZE);
    return (struct petition_body *)(bodies->base + (size_t)slot * PETITION_BODY_SIZE);
}

enum petition_state petition_state(const struct table *table, const struct petition_id *id)
{
    uint64_t word;

    if (id->slot >= table->slot_count)
        return PETITION_NONE;
    /* If this sees the end, the session's request is in the bucket. Pairs with petition_end. */
    word = ACQUIRE(table->cluster.petitions[id->slot].word);
    return serial_in(word) == id->serial && GET(table->slots[id->slot].session) == id->session &&
                   GET(table->slots[id->slot].state) == SLOT_LIVE
               ? state_in(word)
               : PETITION_NONE;
}

static void read_blocker(const struct petition_body *body, uint64_t serial,
                         char out[HOST_NAME_SIZE])
{
    bool is_set = ACQUIRE(body->blocker_serial) == serial; /* pairs with petition_set_blocker */

    memcpy(out, body->blocker, HOST_NAME_SIZE);
    atomic_thread_fence(memory_order_acquire); /* pairs with the fence there */
    out[is_set && GET(body->blocker_serial) == serial ? HOST_NAME_SIZE - 1 : 0] = '\0';
}

/* False if what is there cannot be a petition. */
static bool read_body(const struct petition_body *body, struct petition_copy *out)
{
    size_t bytes = 0;

    out->since_ns = body->since_ns;
    out->mode = body->mode;
    out->is_try = body->is_try != 0;
    out->is_holder = body->is_holder != 0;
    out->name_count = body->name_count;
    atomic_signal_fence(memory_order_seq_cst); /* the copies are checked, and not read again */
    if (out->mode - 1 >= MODE_LAST || out->name_count - 1 >= PETITION_NAMES_MAX)
        return false;
    memcpy(out->lengths, body->lengths, out->name_count * sizeof *out->lengths);
    for (uint32_t i = 0; i < out->name_count; i++) {
        if (out->lengths[i] == 0 || out->lengths[i] > CLUSTER_NAME_MAX)
            return false;
        bytes += out->lengths[i];
    }
    if (bytes > PETITION_BYTES)
        return false;
    memcpy(out->names, body->names, bytes);
    return true;
}

bool petition_read(const struct table *table, uint32_t slot, struct petition_copy *out)
{
    const struct petition *petition;
    uint64_t word;

    if (slot >= table->slot_count || !cluster_is_in_use(table))
        return false;
    petition = &table->cluster.petitions[slot];
    word = ACQUIRE(petition->word); /* pairs with petition_post */
    if (state_in(word) == PETITION_NONE || !read_body(body_of(table, slot), out))
        return false;
    out->id = (struct petition_id){GET(petition->session), serial_in(word), slot};
    read_blocker(body_of(table, slot), out->id.serial, out->blocker);
    atomic_thread_fence(memory_order_acquire); /* pairs with the fence in petition_post */
    out->state = petition_state(table, &out->id);
    return out->state != PETITION_NONE;
}

void petition_end(const struct table *table, uint32_t slot)
{
    _Atomic uint64_t *word;

    if (!cluster_is_in_use(table))
        return;
    word = &table->cluster.petitions[slot].word;
    if (state_in(GET(*word)) == PETITION_NONE)
        return;
    RELEASE(*word, word_of(serial_in(GET(*word)), PETITION_NONE)); /* pairs with petition_state */
    news_of_slot(table, slot);
}

bool petition_draft_add(struct petition_draft *draft, const void *name, size_t length)
{
    if (draft->name_count == PETITION_NAMES_MAX || draft->name_bytes + length > PETITION_BYTES)
        return false;
    draft->names[draft->name_count] = name;
    draft->lengths[draft->name_count++] = (uint16_t)length;
    draft->name_bytes += length;
    return true;
}

int petition_post(const struct agent *agent, const struct petition_draft *draft, size_t *backed)
{
    struct petition *petition = &agent->table->cluster.petitions[agent->index];
    struct petition_body *body = body_of(agent->table, agent->index);
    size_t size = offsetof(struct petition_body, names) + draft->name_bytes;
    unsigned char *next_name = body->names;

    if (size > *backed) {
        int error = table_back(body, size);

        if (error < 0)
            return error;
        *backed = size;
    }
    SET(petition->word, 0);
    atomic_thread_fence(memory_order_release); /* pairs with the fence in petition_read */
    body->since_ns = cluster_clock_ns();
    body->mode = (uint8_t)draft->mode;
    body->is_try = draft->is_try;
    body->is_holder = draft->is_holder;
    body->name_count = (uint8_t)draft->name_count;
    for (uint32_t i = 0; i < draft->name_count; i++) {
        body->lengths[i] = draft->lengths[i];
        next_name = mempcpy(next_name, draft->names[i], draft->lengths[i]);
    }
    SET(petition->session, GET(agent->slot->session));
    /* Pairs with the first load in petition_read. */
    RELEASE(petition->word, word_of(GET(agent->slot->wait_serial), PETITION_POSTED));
    news_of_slot(agent->table, agent->index);
    return 0;
}

enum petition_state petition_own_state(const struct agent *agent)
{
    /* Acquires the tenure and the text from petition_answer. */
    return state_in(ACQUIRE(agent->table->cluster.petitions[agent->index].word));
}

void petition_own_text(const struct agent *agent, char out[PETITION_TEXT_SIZE])
{
    memcpy(out, body_of(agent->table, agent->index)->text, PETITION_TEXT_SIZE);
    out[PETITION_TEXT_SIZE - 1] = '\0';
}

void petition_own_blocker(const struct agent *agent, char out[HOST_NAME_SIZE])
{
    read_blocker(body_of(agent->table, agent->index),
                 serial_in(GET(agent->table->cluster.petitions[agent->index].word)), out);
}

static void copy_text(char *to, size_t size, const char *text)
{
    *(char *)mempcpy(to, text, strnlen(text, size - 1)) = '\0';
}

/* The session may have posted another petition by the time the text is written, but it reads that
 * one's text only after its answer. */
bool petition_answer(const struct table *table, const struct petition_id *id,
                     enum petition_state answer, const char *text)
{
    uint64_t posted = word_of(id->serial, PETITION_POSTED);

    if (petition_state(table, id) != PETITION_POSTED)
        return false;
    copy_text(body_of(table, id->slot)->text, PETITION_TEXT_SIZE, text != NULL ? text : "");
    if (!atomic_compare_exchange_strong(&table->cluster.petitions[id->slot].word, &posted,
                                        word_of(id->serial, answer)))
        return false;
    slot_wake(&table->slots[id->slot]);
    return true;
}

void petition_set_blocker(const struct table *table, const struct petition_id *id, const char *host)
{
    struct petition_body *body;

    if (petition_state(table, id) == PETITION_NONE)
        return;
    body = body_of(table, id->slot);
    SET(body->blocker_serial, 0);
    atomic_thread_fence(memory_order_release); /* pairs with the fence in read_blocker */
    copy_text(body->blocker, HOST_NAME_SIZE, host != NULL ? host : "");
    RELEASE(body->blocker_serial, id->serial); /* pairs with the first load there */
}

void petitions_renew(const struct table *table, bool takes_back_admissions)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < used; slot++) {
        _Atomic uint64_t *word = &table->cluster.petitions[slot].word;
        uint64_t seen = atomic_load(word);

        if (state_in(seen) == PETITION_NONE)
            continue;
        if (takes_back_admissions && state_in(seen) == PETITION_ADMITTED)
            atomic_compare_exchange_strong(word, &seen, word_of(serial_in(seen), PETITION_POSTED));
        news_of_slot(table, slot);
        slot_wake(&table->slots[slot]);
    }
}
