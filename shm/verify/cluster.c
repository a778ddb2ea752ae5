#include "shm/verify/cluster.h"

#include "shm/cluster/layout.h"

static bool is_in_range(const struct allotment *allotment, const struct sparse_array *array)
{
    uint32_t first_free = GET(allotment->free);

    return GET(allotment->end) <= array->count &&
           (first_free == 0 || first_free < GET(allotment->end));
}

const char *standing_problem(const struct table *table, uint32_t index)
{
    const struct cluster_header *header = table->cluster.header;

    (void)index;
    if (GET(header->member_until_ns) != 0 && GET(header->term) == 0)
        return "it has been joined, but has no term";
    if (GET(header->keeper) > GET(table->header->last_session))
        return "its keeper's session id was never given out";
    if (!is_in_range(&header->tenures, &table->cluster.tenures) ||
        !is_in_range(&header->cells, &table->cluster.cells))
        return "a count of tenures or of cells is out of range";
    return NULL;
}

static bool owns_its_cells(const struct table *table, uint32_t index, size_t length)
{
    uint32_t next = GET(tenure_at(table, index)->name);

    for (size_t done = 0; done < length; done += TENURE_CELL_BYTES) {
        const struct tenure_cell *cell = tenure_cell_at(table, next);

        if (cell == NULL || GET(cell->owner) != index)
            return false;
        next = GET(cell->next);
    }
    return next == 0;
}

const char *tenure_problem(const struct table *table, uint32_t index)
{
    const struct tenure *tenure = tenure_at(table, index);
    struct tenure_copy copy;
    uint64_t word;

    if (tenure == NULL)
        return NULL;
    word = GET(tenure->word);
    if (tenure_open_modes(word) & ~tenure_modes(word))
        return "it is open in a mode that it lacks";
    if (tenure_open_modes(word) != tenure_modes(word) && !(word & TENURE_WATCHED))
        return "it is closed, but its releases are not reported";
    if (ACQUIRE(table->cluster.header->is_changing)) /* pairs with tenures_end_change */
        return NULL;
    if (GET(tenure->version) % 2 != 0)
        return "it is half changed, and no keeper knows";
    if (GET(tenure->length) == 0)
        return word != 0 ? "it is free, but has modes or tokens" : NULL;
    if (!tenure_read(table, index, &copy))
        return "it is of another term, or its name cannot be read";
    if (!owns_its_cells(table, index, copy.name_length))
        return "its name lies in cells that are not its own";
    if (tenure_find(table, copy.name, copy.name_length) != index)
        return "its name does not lead to it";
    return NULL;
}

const char *petition_problem(const struct table *table, uint32_t index)
{
    const struct petition *petition = &table->cluster.petitions[index];
    const struct slot *slot = &table->slots[index];
    uint64_t word = ACQUIRE(petition->word); /* pairs with petition_post */
    uint64_t state = word % (1U << PETITION_STATE_BITS);
    struct petition_copy copy;

    if (state > PETITION_FULL)
        return "its petition is in no known state";
    if (state == PETITION_NONE || GET(slot->state) != SLOT_LIVE ||
        GET(petition->session) != GET(slot->session))
        return NULL;
    if (word >> PETITION_STATE_BITS > GET(slot->wait_serial))
        return "its petition is for a wait that has not begun";
    return petition_read(table, index, &copy) ? NULL : "its petition has a bad mode or name";
}
