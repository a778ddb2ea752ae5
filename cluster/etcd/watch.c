#include "cluster/etcd/watch.h"

#include "cluster/etcd/call.h"

#include <stdlib.h>

struct etcd_watch {
    struct etcd_watch_handler handler;
    struct etcd_call *call;
    int64_t revision; /* the least that the next event can have */
    size_t prefix_size;
    char prefix[];
};

static void report_break(struct etcd_watch *watch, const struct etcd_reply *reply)
{
    struct etcd_watch_handler handler = watch->handler;

    etcd_watch_cancel(watch);
    handler.broken(reply, handler.argument);
}

static void on_end(const struct etcd_reply *reply, void *argument)
{
    struct etcd_watch *watch = argument;

    watch->call = NULL;
    report_break(watch, reply);
}

static void on_line(const struct answer *answer, void *argument)
{
    static const struct etcd_reply disorder = {
        .outcome = ETCD_UNKNOWN,
        .failure = ETCD_BAD_REPLY,
        .problem = "etcd sent malformed events, which are out of order or were not asked for; "
                   "check that endpoints has only etcd's client URLs",
    };
    struct etcd_watch *watch = argument;

    for (size_t i = 0; i < answer->event_count; i++) {
        const struct etcd_kv *kv = &answer->events[i].kv;

        if (kv->mod_revision < watch->revision ||
            !etcd_has_prefix(kv->key, (struct etcd_bytes){watch->prefix, watch->prefix_size})) {
            report_break(watch, &disorder);
            return;
        }
        watch->revision = kv->mod_revision;
    }
    if (answer->event_count > 0) {
        watch->revision++;
        watch->handler.events(answer->events, answer->event_count, watch->handler.argument);
    }
}

struct etcd_watch *etcd_watch(struct etcd_client *client, struct etcd_bytes prefix,
                              int64_t start_revision, uint32_t timeout_ms,
                              const struct etcd_watch_handler *handler)
{
    struct etcd_watch *watch = calloc(1, sizeof *watch + prefix.size);

    if (watch == NULL)
        return NULL;
    watch->handler = *handler;
    watch->revision = start_revision;
    watch->prefix_size = prefix.size;
    memcpy(watch->prefix, prefix.data, prefix.size);
    watch->call = call_start(client, &(struct call_plan){
                                         .kind = CALL_WATCH,
                                         .lane = ETCD_URGENT,
                                         .timeout_ms = timeout_ms,
                                         .body = request_for_watch(prefix, start_revision),
                                         .line = on_line,
                                         .end = on_end,
                                         .argument = watch,
                                     });
    if (watch->call != NULL)
        return watch;
    free(watch);
    return NULL;
}

void etcd_watch_cancel(struct etcd_watch *watch)
{
    if (watch == NULL)
        return;
    etcd_call_cancel(watch->call);
    free(watch);
}
