/*
 * The keeper's changes to tenures. The store to a tenure's length commits its making and its
 * dropping. The chains and the free lists are derived, so a keeper may die anywhere in here.
 */
#include "common/mode.h"
#include "shm/cluster/layout.h"
#include "shm/cluster/mend.h"

#include <string.h>

void tenures_begin_change(const struct table *table)
{
    SET(table->cluster.header->is_changing, 1);
    IN_CASE_OF_DEATH();
}

void tenures_end_change(const struct table *table)
{
    RELEASE(table->cluster.header->is_changing, 0); /* after the change, for the next keeper */
}

static void begin_version(struct tenure *tenure)
{
    SET(tenure->version, GET(tenure->version) | 1);
    atomic_thread_fence(memory_order_release); /* pairs with is_unchanged */
}

static void end_version(struct tenure *tenure)
{
    RELEASE(tenure->version, GET(tenure->version) + 1); /* pairs with each reader's first load */
}

/* An index that has never been used, or 0 if there is none, or no memory for it. */
static uint32_t allot(struct allotment *allotment, const struct sparse_array *array, size_t size)
{
    uint32_t end = GET(allotment->end);
    uint32_t index = end != 0 ? end : 1;

    if (sparse_item(array, index, size) == NULL)
        return 0;
    if (end * size % TABLE_ALIGN == 0 && table_back(array->base + end * size, TABLE_ALIGN) < 0)
        return 0;
    RELEASE(allotment->end, index + 1); /* pairs with allotment_end */
    return index;
}

static uint32_t take_tenure(const struct table *table)
{
    struct allotment *tenures = &table->cluster.header->tenures;
    uint32_t index = GET(tenures->free);
    const struct tenure *tenure = tenure_at(table, index);

    if (tenure == NULL)
        return allot(tenures, &table->cluster.tenures, TENURE_SIZE);
    SET(tenures->free, GET(tenure->next));
    return index;
}

static void free_tenure(const struct table *table, uint32_t index)
{
    struct allotment *tenures = &table->cluster.header->tenures;

    SET(tenure_at(table, index)->next, GET(tenures->free));
    SET(tenures->free, index);
}

static uint32_t take_cell(const struct table *table)
{
    struct allotment *cells = &table->cluster.header->cells;
    uint32_t index = GET(cells->free);
    const struct tenure_cell *cell = tenure_cell_at(table, index);

    if (cell == NULL)
        return allot(cells, &table->cluster.cells, TENURE_CELL_SIZE);
    SET(cells->free, GET(cell->next));
    return index;
}

static void free_cell(const struct table *table, uint32_t index)
{
    struct allotment *cells = &table->cluster.header->cells;
    struct tenure_cell *cell = tenure_cell_at(table, index);

    SET(cell->owner, 0);
    SET(cell->next, GET(cells->free));
    SET(cells->free, index);
}

static void free_name(const struct table *table, uint32_t owner, uint32_t index)
{
    for (const struct tenure_cell *cell;
         (cell = tenure_cell_at(table, index)) != NULL && GET(cell->owner) == owner;) {
        uint32_t next = GET(cell->next);

        free_cell(table, index);
        index = next;
    }
}

/* Returns the first cell, or 0 if there is no room. */
static uint32_t store_name(const struct table *table, uint32_t owner, const unsigned char *name,
                           size_t length)
{
    uint32_t first = 0;

    for (size_t piece = (length - 1) / TENURE_CELL_BYTES + 1; piece-- > 0;) {
        size_t start = piece * TENURE_CELL_BYTES;
        uint32_t index = take_cell(table);
        struct tenure_cell *cell = tenure_cell_at(table, index);

        if (cell == NULL) {
            free_name(table, owner, first);
            return 0;
        }
        memcpy(cell->bytes, name + start, tenure_name_piece(length - start));
        SET(cell->owner, owner);
        SET(cell->next, first);
        first = index;
    }
    return first;
}

static void link_tenure(const struct table *table, uint32_t index)
{
    struct tenure *tenure = tenure_at(table, index);
    _Atomic uint32_t *head = tenure_chain(table, GET(tenure->key_lo));

    RELEASE(tenure->next, GET(*head)); /* these pair with seek */
    RELEASE(*head, index);
}

static void unlink_tenure(const struct table *table, uint32_t index)
{
    const struct tenure *tenure = tenure_at(table, index);
    _Atomic uint32_t *link = tenure_chain(table, GET(tenure->key_lo));

    for (uint32_t left = tenure_end(table); GET(*link) != index; left--) {
        struct tenure *earlier_one = tenure_at(table, GET(*link));

        if (earlier_one == NULL || left == 0)
            return;
        link = &earlier_one->next;
    }
    RELEASE(*link, GET(tenure->next)); /* pairs with seek */
}

/* Fills a tenure that is free. False if there is no room for its name. */
static bool fill(const struct table *table, uint32_t index, const void *name, size_t length)
{
    struct tenure *tenure = tenure_at(table, index);
    uint32_t first_cell;

    begin_version(tenure);
    first_cell = store_name(table, index, name, length);
    atomic_exchange(&tenure->word, 0);
    SET(tenure->base, 0);
    SET(tenure->key_lo, key_of_cluster_name(table, name, length).lo);
    SET(tenure->term, cluster_term(table));
    SET(tenure->name, first_cell);
    IN_CASE_OF_DEATH();
    SET(tenure->length, first_cell != 0 ? (uint32_t)length : 0);
    end_version(tenure);
    return first_cell != 0;
}

uint32_t tenure_add(const struct table *table, const void *name, size_t length)
{
    uint32_t index;

    if (length - 1 >= CLUSTER_NAME_MAX)
        return 0;
    tenures_begin_change(table);
    index = take_tenure(table);
    if (index != 0 && fill(table, index, name, length)) {
        link_tenure(table, index);
    } else if (index != 0) {
        free_tenure(table, index);
        index = 0;
    }
    tenures_end_change(table);
    return index;
}

/* The base comes before the counter, so that no token is given twice if the keeper dies between. */
void tenure_rebase(const struct table *table, uint32_t index, uint64_t base)
{
    struct tenure *tenure = tenure_at(table, index);

    if (base <= GET(tenure->base))
        return;
    tenures_begin_change(table);
    begin_version(tenure);
    SET(tenure->base, base);
    atomic_fetch_and(&tenure->word, ~TENURE_COUNTER);
    end_version(tenure);
    tenures_end_change(table);
}

void tenure_set(const struct table *table, uint32_t index, unsigned modes, unsigned open)
{
    _Atomic uint64_t *word = &tenure_at(table, index)->word;
    uint64_t seen = GET(*word);
    uint64_t sets;

    modes &= ALL_MODES;
    open &= modes;
    sets = (uint64_t)modes << TENURE_MODES_SHIFT | (uint64_t)open << TENURE_OPEN_SHIFT;
    if (open != modes || (tenure_modes(seen) & ~modes))
        sets |= TENURE_WATCHED;
    /* Acquires every hold that tenure_confirm has confirmed. */
    while (!atomic_compare_exchange_weak(word, &seen, sets | (seen & TENURE_COUNTER)))
        ;
}

static void erase(struct tenure *tenure)
{
    begin_version(tenure);
    SET(tenure->length, 0);
    atomic_exchange(&tenure->word, 0);
    end_version(tenure);
}

void tenure_drop(const struct table *table, uint32_t index)
{
    struct tenure *tenure = tenure_at(table, index);

    if (GET(tenure->length) == 0)
        return;
    tenures_begin_change(table);
    erase(tenure);
    unlink_tenure(table, index);
    free_name(table, index, GET(tenure->name));
    free_tenure(table, index);
    tenures_end_change(table);
}

static void claim_name(const struct table *table, uint32_t owner)
{
    const struct tenure *tenure = tenure_at(table, owner);
    struct tenure_cell *cell = tenure_cell_at(table, GET(tenure->name));

    for (; cell != NULL && GET(cell->owner) == 0; cell = tenure_cell_at(table, GET(cell->next)))
        SET(cell->owner, owner);
}

/* Meanwhile a session may miss a tenure, and then petitions for it. */
void tenures_mend(const struct table *table)
{
    const struct cluster_view *view = &table->cluster;
    uint32_t cell_end = allotment_end(&view->header->cells, &view->cells);

    for (uint32_t head = 0; head <= view->head_mask; head++)
        if (GET(view->heads[head]) != 0)
            SET(view->heads[head], 0);
    for (uint32_t index = 1; index < cell_end; index++)
        SET(tenure_cell_at(table, index)->owner, 0);
    SET(view->header->tenures.free, 0);
    SET(view->header->cells.free, 0);
    for (uint32_t index = tenure_end(table); index-- > 1;) {
        struct tenure *tenure = tenure_at(table, index);

        if (GET(tenure->length) == 0 || GET(tenure->term) != cluster_term(table)) {
            erase(tenure);
            free_tenure(table, index);
            continue;
        }
        if (GET(tenure->version) % 2 != 0)
            end_version(tenure);
        claim_name(table, index);
        link_tenure(table, index);
    }
    for (uint32_t index = cell_end; index-- > 1;)
        if (GET(tenure_cell_at(table, index)->owner) == 0)
            free_cell(table, index);
}
