/* Finding and reading tenures, and taking tokens from them. tenure_change.c has the keeper's side.
 */
#include "shm/cluster/tenure.h"

#include "common/mode.h"
#include "shm/cluster/layout.h"
#include "shm/cluster/news.h"

#include <string.h>

enum {
    /* A walk that is led astray by a change, or by damage, ends after so many steps. */
    CHAIN_STEPS_MAX = 256,
    READS_MAX = 100,
    /* A worn tenure is reported this often, since a session may die before it does so. */
    WORN_REPORT_TOKENS = 4096,
};

uint32_t tenure_capacity(const struct table *table)
{
    return table->cluster.tenures.count - 1;
}

uint32_t tenure_end(const struct table *table)
{
    return allotment_end(&table->cluster.header->tenures, &table->cluster.tenures);
}

/* Whether what was read since version was right. Pairs with the fence in begin_version. */
static bool is_unchanged(const struct tenure *tenure, uint64_t version)
{
    atomic_thread_fence(memory_order_acquire);
    return version % 2 == 0 && GET(tenure->version) == version;
}

/* The next piece of a name, or NULL if the index leads nowhere. Moves *index on. */
static const unsigned char *name_step(const struct table *table, uint32_t *index)
{
    const struct tenure_cell *cell = tenure_cell_at(table, *index);

    if (cell == NULL)
        return NULL;
    *index = GET(cell->next);
    return cell->bytes;
}

static bool has_name(const struct table *table, const struct tenure *tenure,
                     const unsigned char *name, size_t length)
{
    uint32_t cell = GET(tenure->name);

    if (GET(tenure->length) != length)
        return false;
    for (size_t done = 0; done < length; done += TENURE_CELL_BYTES) {
        const unsigned char *bytes = name_step(table, &cell);

        if (bytes == NULL || memcmp(bytes, name + done, tenure_name_piece(length - done)) != 0)
            return false;
    }
    return true;
}

static bool copy_tenure(const struct table *table, const struct tenure *tenure,
                        struct tenure_copy *out)
{
    uint64_t word = GET(tenure->word);
    uint32_t cell = GET(tenure->name);

    out->token = GET(tenure->base) << TOKEN_COUNTER_BITS | (word & TENURE_COUNTER);
    out->modes = tenure_modes(word);
    out->open = tenure_open_modes(word);
    out->name_length = GET(tenure->length);
    if (out->name_length - 1 >= CLUSTER_NAME_MAX || GET(tenure->term) != cluster_term(table))
        return false;
    for (size_t done = 0; done < out->name_length; done += TENURE_CELL_BYTES) {
        const unsigned char *bytes = name_step(table, &cell);

        if (bytes == NULL)
            return false;
        memcpy(out->name + done, bytes, tenure_name_piece(out->name_length - done));
    }
    return true;
}

bool tenure_read(const struct table *table, uint32_t index, struct tenure_copy *out)
{
    const struct tenure *tenure = index < tenure_end(table) ? tenure_at(table, index) : NULL;

    for (int reads = 0; tenure != NULL && reads < READS_MAX; reads++) {
        uint64_t version = ACQUIRE(tenure->version); /* pairs with end_version */
        bool exists = copy_tenure(table, tenure, out);

        if (is_unchanged(tenure, version))
            return exists;
    }
    return false;
}

/* The first tenure from *link on whose name has that hash, or NULL. Each load pairs with a link. */
static inline struct tenure *seek(const struct table *table, const _Atomic uint32_t *link,
                                  uint64_t key_lo, uint32_t *index, unsigned *steps)
{
    while (++*steps <= CHAIN_STEPS_MAX) {
        struct tenure *tenure = tenure_at(table, *index = ACQUIRE(*link));

        if (tenure == NULL || GET(tenure->key_lo) == key_lo)
            return tenure;
        link = &tenure->next;
    }
    return NULL;
}

bool tenure_look(const struct table *table, struct key key, const void *name,
                 struct tenure_sight *out)
{
    const _Atomic uint32_t *link = tenure_chain(table, key.lo);
    unsigned steps = 0;

    for (const struct tenure *tenure; (tenure = seek(table, link, key.lo, &out->index, &steps));
         link = &tenure->next) {
        uint64_t word;

        out->version = ACQUIRE(tenure->version); /* pairs with end_version */
        if (!has_name(table, tenure, name, key_name_length(key)))
            continue;
        word = GET(tenure->word);
        if ((word & TENURE_COUNTER) == TENURE_COUNTER)
            word = 0;
        out->modes = tenure_modes(word);
        out->open = tenure_open_modes(word);
        out->base = GET(tenure->base);
        out->term = GET(tenure->term);
        return is_unchanged(tenure, out->version) && out->term == cluster_term(table);
    }
    return false;
}

uint32_t tenure_find(const struct table *table, const void *name, size_t length)
{
    struct tenure_sight sight;

    return length - 1 < CLUSTER_NAME_MAX &&
                   tenure_look(table, key_of_cluster_name(table, name, length), name, &sight)
               ? sight.index
               : 0;
}

uint64_t tenure_token(const struct table *table, uint32_t index)
{
    const struct tenure *tenure = tenure_at(table, index);

    return GET(tenure->base) << TOKEN_COUNTER_BITS | (GET(tenure->word) & TENURE_COUNTER);
}

bool tenure_confirm(const struct table *table, const struct tenure_sight *sight,
                    struct record *record)
{
    struct tenure *tenure = tenure_at(table, sight->index);
    unsigned wanted = mode_bit(GET(record->mode));
    uint64_t word = GET(tenure->word);
    uint64_t counter;

    SET(record->term, sight->term);
    RELEASE(record->has_term, 1); /* pairs with record_term */
    /* Releases the hold to a later tenure_set, or else sees what an earlier one withdrew. */
    do {
        if (!(tenure_modes(word) & wanted) || (word & TENURE_COUNTER) == TENURE_COUNTER)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&tenure->word, &word, word + 1,
                                                    memory_order_acq_rel, memory_order_relaxed));
    counter = (word & TENURE_COUNTER) + 1;
    if (counter >= TENURE_WORN && counter % WORN_REPORT_TOKENS == 0)
        news_of_tenure(table, sight->index);
    SET(record->token, sight->base << TOKEN_COUNTER_BITS | counter);
    return is_unchanged(tenure, sight->version) && cluster_time_left_ns(table, sight->term) > 0;
}

void tenure_report_release(const struct table *table, struct key key)
{
    const _Atomic uint32_t *link;
    unsigned steps = 0;
    uint32_t index;

    if (!cluster_is_in_use(table))
        return;
    link = tenure_chain(table, key.lo);
    /* Either this sees the tenure watched, or tenure_use sees the release. Pairs with its fence. */
    atomic_thread_fence(memory_order_seq_cst);
    for (const struct tenure *tenure; (tenure = seek(table, link, key.lo, &index, &steps));
         link = &tenure->next)
        if (GET(tenure->word) & TENURE_WATCHED)
            news_of_tenure(table, index);
}
