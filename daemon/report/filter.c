#include "daemon/report/filter.h"

#include "daemon/report/table.h"

#include <string.h>

void filter_read(struct query *query, struct filter *out)
{
    out->kind = query_string(query, "kind");
    out->session = query_number(query, "session");
    out->waiting = query_number(query, "waiting") != 0;
    query_bytes(query, "key", &out->key);
    query_bytes(query, "prefix", &out->prefix);
}

bool filter_takes_key(const struct filter *filter, struct key key, const void *name)
{
    struct key_text shown;

    if (filter->kind == NULL && filter->key.length == 0 && filter->prefix.length == 0)
        return true;
    key_text_init(&shown, key, name);
    if (filter->kind != NULL && strcmp(filter->kind, shown.kind) != 0)
        return false;
    if (filter->key.length > 0 && (shown.length != filter->key.length ||
                                   memcmp(shown.text, filter->key.bytes, shown.length) != 0))
        return false;
    return shown.length >= filter->prefix.length &&
           memcmp(shown.text, filter->prefix.bytes, filter->prefix.length) == 0;
}

bool filter_takes_row(const struct filter *filter, uint64_t session, bool waits)
{
    return (waits || !filter->waiting) && (filter->session == 0 || filter->session == session);
}
