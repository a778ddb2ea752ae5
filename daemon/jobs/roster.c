#include "daemon/jobs/roster.h"

#include <stdlib.h>
#include <string.h>

static int compare_sessions(const void *left, const void *right)
{
    const struct identity *a = left, *b = right;

    return (a->session > b->session) - (a->session < b->session);
}

void roster_take(struct roster *roster, const struct registry *registry, uint32_t slot_count)
{
    roster_deinit(roster);
    roster->clients = calloc(slot_count, sizeof *roster->clients);
    if (roster->clients == NULL)
        return;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < slot_count; slot++)
        roster->count += registry_get(registry, slot, &roster->clients[roster->count]);
    qsort(roster->clients, roster->count, sizeof *roster->clients, compare_sessions);
}

void roster_copy(struct roster *roster, const struct roster *from)
{
    roster_deinit(roster);
    if (from->count > 0)
        roster->clients = calloc(from->count, sizeof *roster->clients);
    if (roster->clients == NULL)
        return;
    memcpy(roster->clients, from->clients, from->count * sizeof *from->clients);
    roster->count = from->count;
}

const struct identity *roster_find(const struct roster *roster, uint64_t session)
{
    struct identity wanted = {.session = session};

    if (roster->count == 0)
        return NULL;
    return bsearch(&wanted, roster->clients, roster->count, sizeof wanted, compare_sessions);
}

void roster_deinit(struct roster *roster)
{
    free(roster->clients);
    *roster = (struct roster){0};
}
