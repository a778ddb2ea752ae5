#include "cluster/keeper/keeper.h"

#include "cluster/keeper/bell.h"
#include "cluster/keeper/eviction.h"
#include "cluster/keeper/heartbeat.h"
#include "cluster/keeper/hosts.h"
#include "cluster/keeper/idle.h"
#include "cluster/keeper/join.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/leave.h"
#include "cluster/keeper/mirror.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/request.h"
#include "cluster/keeper/settle.h"
#include "cluster/keeper/state_file.h"
#include "cluster/keeper/term.h"
#include "cluster/keeper/trouble.h"
#include "cluster/keeper/writer.h"
#include "shm/cluster/tenure.h"

#include <errno.h>
#include <stdlib.h>

enum {
    TICK_MS = 100,
    STOPPING_TICK_MS = 5,
};

static void on_petition(uint32_t slot, void *argument)
{
    struct keeper *keeper = argument;

    if (slot < keeper->table->slot_count)
        request_read(keeper, slot);
}

static void on_tenure(uint32_t tenure, void *argument)
{
    const struct keeper *keeper = argument;

    if (tenure <= tenure_capacity(keeper->table) && keeper->keys.by_tenure[tenure] != NULL)
        key_touch(keeper->keys.by_tenure[tenure]);
}

static void on_settle(evutil_socket_t fd, short what, void *keeper)
{
    (void)fd;
    (void)what;
    settle_keys(keeper);
}

static void on_heartbeat(evutil_socket_t fd, short what, void *argument)
{
    struct keeper *keeper = argument;

    (void)fd;
    (void)what;
    if (keeper->term.phase == PHASE_ENDED || keeper->leaving_ns != 0)
        return;
    if (keeper->term.phase == PHASE_MEMBER)
        heartbeat_send(keeper);
    else
        join_start(keeper);
}

static void on_tick(evutil_socket_t fd, short what, void *argument)
{
    struct keeper *keeper = argument;
    int64_t now_ns = cluster_clock_ns();

    (void)fd;
    (void)what;
    timer_set(keeper->tick,
              (keeper->stopping_ns != 0 ? STOPPING_TICK_MS : TICK_MS) * MILLISECOND_NS);
    term_check_deadline(keeper, now_ns);
    mirror_tick(keeper, now_ns);
    hosts_publish(keeper);
    eviction_tick(keeper, now_ns);
    /* A session that dies between leaving its news and ringing leaves it for this. */
    cluster_take_news(keeper->table, &(struct cluster_news){on_petition, on_tenure, keeper});
    if (keeper_is_ready(keeper, now_ns))
        idle_sweep(keeper, now_ns);
    writer_flush(keeper, now_ns);
    if (keeper->has_unsaved_tokens &&
        state_file_save(keeper->state_file, keeper->term.highest, now_ns))
        keeper->has_unsaved_tokens = false;
    if (keeper->stopping_ns != 0)
        leave_tick(keeper, now_ns);
}

static void stop_calls(struct keeper *keeper)
{
    mirror_stop(keeper);
    writer_cancel(keeper);
    etcd_call_cancel(keeper->heartbeat.call);
    etcd_call_cancel(keeper->hosts.eviction);
    keeper->heartbeat.call = keeper->hosts.eviction = NULL;
}

static void on_end(evutil_socket_t fd, short what, void *argument)
{
    struct keeper *keeper = argument;
    const char *problem = keeper->fatal.text[0] == '\0' ? NULL : keeper->fatal.text;

    (void)fd;
    (void)what;
    evtimer_del(keeper->tick);
    stop_calls(keeper);
    state_file_flush(keeper->state_file, keeper->term.highest);
    if (problem != NULL)
        cluster_set_trouble(keeper->table, problem);
    else
        cluster_leave(keeper->table, cluster_clock_ns() + keeper_ttl_ns(keeper));
    keeper->options.ended(problem, keeper->options.argument);
}

static bool join_table(const struct agent *agent, struct problem *problem)
{
    int error = cluster_clock_init();

    if (error < 0)
        return problem_set(problem,
                           "cannot learn the offset of this time namespace: %s. Mount /proc",
                           strerror(-error));
    error = cluster_join(agent);
    if (error == -EBUSY)
        return problem_set(problem, "another holdfast-etcd serves this holdfastd. Stop it first");
    if (error == -EPROTONOSUPPORT)
        return problem_set(problem, "this holdfastd is too old for cluster keys. Upgrade and "
                                    "restart it");
    if (error < 0)
        return problem_set(problem,
                           "cannot add cluster keys to the table: %s. Make room in its file system",
                           strerror(-error));
    return true;
}

static bool allocate(struct keeper *keeper, struct problem *problem)
{
    struct event_base *base = keeper->options.base;
    bool has_keys = keys_init(keeper);

    keeper->requests = calloc(keeper->table->slot_count, sizeof(struct request *));
    keeper->keys.settle = evtimer_new(base, on_settle, keeper);
    keeper->heartbeat.timer = evtimer_new(base, on_heartbeat, keeper);
    keeper->tick = evtimer_new(base, on_tick, keeper);
    keeper->end = evtimer_new(base, on_end, keeper);
    keeper->bell =
        bell_new(base, keeper->table, &(struct cluster_news){on_petition, on_tenure, keeper});
    if (!has_keys || keeper->requests == NULL || keeper->keys.settle == NULL ||
        keeper->heartbeat.timer == NULL || keeper->tick == NULL || keeper->end == NULL ||
        keeper->bell == NULL)
        return problem_set(problem, "out of memory, descriptors or threads. Raise their limits");
    return true;
}

static bool start(struct keeper *keeper, struct problem *problem)
{
    if (!allocate(keeper, problem))
        return false;
    keeper->state_file =
        state_file_open(keeper->options.config->state_dir, &keeper->term.highest, problem);
    if (keeper->state_file == NULL || !term_init(keeper, problem))
        return false;
    cluster_set_trouble(keeper->table, "");
    /* The last process may have taken their news. */
    for (uint32_t slot = 0; slot < table_slots_used(keeper->table); slot++)
        request_read(keeper, slot);
    timer_set(keeper->heartbeat.timer, 0);
    timer_set(keeper->tick, TICK_MS * MILLISECOND_NS);
    return true;
}

struct keeper *keeper_new(const struct keeper_options *options, struct problem *problem)
{
    struct keeper *keeper;

    if (!join_table(options->agent, problem))
        return NULL;
    keeper = calloc(1, sizeof *keeper);
    if (keeper == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    keeper->options = *options;
    keeper->table = options->agent->table;
    keeper->prefix = options->config->prefix;
    keeper->started_ns = cluster_clock_ns();
    if (start(keeper, problem))
        return keeper;
    keeper_free(keeper);
    return NULL;
}

void keeper_stop(struct keeper *keeper)
{
    if (keeper->term.phase == PHASE_ENDED)
        return;
    leave_start(keeper);
    timer_set(keeper->tick, 0);
}

static void free_event(struct event *event)
{
    if (event != NULL)
        event_free(event);
}

void keeper_free(struct keeper *keeper)
{
    struct cluster_key *key;

    if (keeper == NULL)
        return;
    bell_free(keeper->bell);
    stop_calls(keeper);
    keys_for_each (key, &keeper->keys.all, KEY_KNOWN) {
        queue_clear(key);
        requests_clear(key);
    }
    keys_deinit(keeper);
    hosts_deinit(keeper);
    if (keeper->has_unsaved_tokens)
        state_file_flush(keeper->state_file, keeper->term.highest);
    state_file_close(keeper->state_file);
    free_event(keeper->keys.settle);
    free_event(keeper->heartbeat.timer);
    free_event(keeper->tick);
    free_event(keeper->end);
    free((void *)keeper->requests);
    free(keeper);
}

void keeper_stats(const struct keeper *keeper, struct keeper_stats *out)
{
    *out = keeper->stats;
    out->is_in_touch = keeper_is_in_touch(keeper, cluster_clock_ns());
}

const char *keeper_trouble(const struct keeper *keeper)
{
    return trouble_text(keeper);
}
