#include "shm/core/retire.h"

#include "shm/core/doorbell.h"
#include "shm/core/slot.h"

void table_retire(const struct table *table, enum retirement reason)
{
    uint32_t in_service = TABLE_IN_SERVICE;

    atomic_compare_exchange_strong(&table->header->retired, &in_service, reason);
    for (uint32_t i = 1; i < table->slot_count; i++)
        if (atomic_exchange(&table->slots[i].active_id, 0) != 0)
            slot_wake(&table->slots[i]);
    atomic_fetch_or(&table->header->notices, NOTICE_RETIRED);
    doorbell_interrupt(table);
}

const char *retirement_text(uint32_t reason)
{
    switch (reason) {
    case RETIRED_BAD_INDEX:
        return "it was overwritten (an index leads outside it)";
    case RETIRED_ENDLESS_WALK:
        return "it was overwritten (a list has no end)";
    case RETIRED_FILE_LOST:
        return "one of its files was removed or cut short";
    case RETIRED_BY_OPERATOR:
        return "an operator replaced it";
    default:
        return "it was overwritten (its contents contradict each other)";
    }
}
