#include "client/session/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void format(char out[HANDLE_SIZE], uint64_t table, uint64_t session)
{
    snprintf(out, HANDLE_SIZE, "%016" PRIx64 ".%" PRIu64, table, session);
}

void handle_init(hf_session *s)
{
    format(s->handle, s->table.id, s->id);
}

bool handle_parse(const char *handle, uint64_t *table, uint64_t *session)
{
    char canonical[HANDLE_SIZE];
    char *rest;

    *table = strtoull(handle, &rest, 16);
    *session = *rest == '.' ? strtoull(rest + 1, NULL, 10) : 0;
    format(canonical, *table, *session);
    return *session != 0 && strcmp(canonical, handle) == 0;
}

const char *hf_session_handle(hf_session *s)
{
    return s != NULL ? s->handle : NULL;
}
