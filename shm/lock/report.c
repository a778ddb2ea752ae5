#include "shm/lock/report.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t reports_mutex = PTHREAD_MUTEX_INITIALIZER;

void reports_lock(void)
{
    pthread_mutex_lock(&reports_mutex);
}

void reports_unlock(void)
{
    pthread_mutex_unlock(&reports_mutex);
}

void report_write(const struct table *table, uint32_t slot, uint64_t serial, const char *text)
{
    char *place = table->reports + (size_t)slot * REPORT_SIZE;
    size_t length = strnlen(text, REPORT_SIZE - 1);

    reports_lock();
    if (table_back(place, length + 1) == 0) {
        memcpy(place, text, length);
        place[length] = '\0';
        RELEASE(table->slots[slot].report_serial, serial); /* pairs with wait_report */
    }
    reports_unlock();
}
