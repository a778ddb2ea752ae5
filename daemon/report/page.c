#include "daemon/report/page.h"

#include <inttypes.h>

/* A cursor is the low 31 bits of the table's id, and then a place. */
static uint64_t cursor_at(const struct table *table, uint32_t place)
{
    return (table->id & INT32_MAX) << 32 | place;
}

uint32_t page_start(struct query *query)
{
    uint64_t cursor = query_number(query, "cursor");

    if (cursor != 0 && cursor != cursor_at(query->table, (uint32_t)cursor))
        query_fail(query, MESSAGE_LOST,
                   "the lock table was replaced during the listing; ask again");
    return (uint32_t)cursor;
}

void page_put_next(struct query *query, uint32_t place)
{
    output_printf(&query->out, "{\"next\":%" PRIu64 "}\n", cursor_at(query->table, place));
}
