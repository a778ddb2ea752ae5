#include "cluster/deadlock/report.h"

#include "common/mode.h"
#include "shm/cluster/host.h"
#include "shm/lock/nest.h"
#include "shm/semaphore/record.h"

#include <string.h>

void report_clear(struct report *report)
{
    for (uint32_t i = 0; i < report->queues.count; i++)
        free(report->queues.at[i].name);
    free(report->answers.at);
    free(report->sessions.at);
    free(report->requests.at);
    free(report->holds.at);
    free(report->queues.at);
    *report = (struct report){0};
}

void report_end_queue(struct report *report, struct report_queue queue)
{
    uint32_t count = report->queues.count;
    unsigned char *name = malloc(queue.name_length + 1);

    if (name == NULL) {
        report->failed = true;
        return;
    }
    queue.name = memcpy(name, queue.name, queue.name_length);
    queue.first_request = count > 0 ? report->queues.at[count - 1].end_request : 0;
    queue.first_hold = count > 0 ? report->queues.at[count - 1].end_hold : 0;
    queue.end_request = report->requests.count;
    queue.end_hold = report->holds.count;
    ARRAY_ADD(report->queues, &report->failed, queue);
    if (report->queues.count == count)
        free(name);
}

/* The limit on depth also rules out a circle of parents. */
static bool has_sound_ancestry(const struct report *report, uint32_t session)
{
    for (uint32_t depth = 0; depth <= NEST_DEPTH_MAX; depth++) {
        session = report->sessions.at[session].parent;
        if (session >= report->sessions.count)
            return session == WAITGRAPH_NONE;
    }
    return false;
}

static bool is_mode(uint8_t mode)
{
    return mode >= 1 && mode <= MODE_LAST;
}

static bool is_sound_request(const struct report_queue *queue, const struct report_request *request)
{
    if (queue->kind == QUEUE_SEMAPHORE)
        return request->mode == 0 && request->count >= 1 && request->count <= request->limit &&
               request->limit <= PERMIT_LIMIT;
    return is_mode(request->mode) && request->limit == 0 && request->count == 0 &&
           (queue->kind == QUEUE_CLUSTER) == (request->since_us > 0);
}

static bool has_sound_holds(const struct report *report, const struct report_queue *queue)
{
    uint64_t next_permit = 0;

    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        const struct report_hold *hold = &report->holds.at[i];

        if (hold->session >= report->sessions.count ||
            hold->kind > (queue->kind == QUEUE_CLUSTER ? HOLD_AWAITED : HOLD_PLAIN))
            return false;
        if (queue->kind == QUEUE_SEMAPHORE
                ? hold->mode != 0 || hold->count == 0 || hold->permit < next_permit
                : !is_mode(hold->mode) || hold->count != 0 || hold->permit != 0)
            return false;
        next_permit = (uint64_t)hold->permit + hold->count;
    }
    return next_permit <= PERMIT_LIMIT;
}

static bool has_sound_name(const struct report_queue *queue)
{
    if (queue->kind == QUEUE_CLUSTER)
        return key_is_cluster(queue->key) && queue->name_length >= 1 &&
               queue->name_length <= CLUSTER_NAME_MAX &&
               queue->name_length == key_name_length(queue->key);
    return queue->name_length <= DEADLOCK_NAME_BYTES && key_kind(queue->key) >= KEY_NAME &&
           key_kind(queue->key) <= KEY_XID;
}

bool report_is_sound(const struct report *report)
{
    bool waits[REPORT_SESSIONS_MAX] = {0};

    if (report->failed || report->sessions.count > REPORT_SESSIONS_MAX ||
        report->holds.count > REPORT_HOLDS_MAX || report->answers.count > CLUSTER_HOSTS_MAX)
        return false;
    for (uint32_t i = 0; i < report->sessions.count; i++)
        if (!has_sound_ancestry(report, i))
            return false;
    for (uint32_t i = 0; i < report->queues.count; i++) {
        const struct report_queue *queue = &report->queues.at[i];

        if (queue->kind > QUEUE_SEMAPHORE || !has_sound_name(queue) ||
            !has_sound_holds(report, queue))
            return false;
        for (uint32_t j = queue->first_request; j < queue->end_request; j++) {
            const struct report_request *request = &report->requests.at[j];

            if (request->session >= report->sessions.count || waits[request->session] ||
                !is_sound_request(queue, request))
                return false;
            waits[request->session] = true;
        }
    }
    return true;
}

int64_t report_answer_to(const struct report *report, uint64_t incarnation)
{
    for (uint32_t i = 0; i < report->answers.count; i++)
        if (report->answers.at[i].incarnation == incarnation)
            return report->answers.at[i].question;
    return 0;
}
