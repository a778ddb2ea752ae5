#include "cluster/keeper/writer.h"

#include "cluster/keeper/batch.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/trouble.h"

enum {
    BATCHES_MAX = 4,
    WRITE_TIMEOUT_MS = 2000,
    PAUSE_MS = 50, /* after a failure, for the mirror to show what has become of the entries */
};

void writer_consider(struct cluster_key *key)
{
    if (!key->is_writing && batch_is_needed(key))
        key_enqueue(key, KEY_UNSENT, &key->keeper->writer.unsent);
}

static void finish(struct batch *batch, const struct etcd_reply *reply)
{
    struct writer *writer = &batch->keeper->writer;

    if (reply == NULL || !reply->succeeded)
        writer->paused_until_ns = cluster_clock_ns() + PAUSE_MS * MILLISECOND_NS;
    LIST_REMOVE(batch, link);
    writer->batch_count--;
    batch_finish(batch, reply);
}

static void on_reply(const struct etcd_reply *reply, void *argument)
{
    struct batch *batch = argument;

    /* The heartbeat reports these two, and also notices when they are over. */
    if (reply->failure != ETCD_UNREACHABLE && reply->failure != ETCD_FULL)
        trouble_set(batch->keeper, TROUBLE_WRITER, reply->problem);
    finish(batch, reply);
}

static bool send_batch(struct keeper *keeper)
{
    struct writer *writer = &keeper->writer;
    struct batch *batch = batch_new(keeper);
    struct cluster_key *key;

    if (batch == NULL)
        return false;
    while ((key = TAILQ_FIRST(&writer->unsent)) != NULL && batch_add(batch, key))
        key_move(key, KEY_UNSENT, NULL);
    if (batch->step_count == 0) {
        batch_finish(batch, NULL);
        return false;
    }
    LIST_INSERT_HEAD(&writer->batches, batch, link);
    writer->batch_count++;
    batch->call = etcd_commit(keeper->options.etcd, batch->txn, ETCD_ORDINARY, WRITE_TIMEOUT_MS,
                              on_reply, batch);
    batch->txn = NULL;
    if (batch->call != NULL)
        return true;
    finish(batch, NULL);
    return false;
}

void writer_flush(struct keeper *keeper, int64_t now_ns)
{
    const struct writer *writer = &keeper->writer;

    if (writer_is_idle(keeper))
        trouble_set(keeper, TROUBLE_WRITER, "");
    /* After an outage, a heartbeat must first show that etcd has not been restored. */
    if (!keeper_is_ready(keeper, now_ns) || now_ns < writer->paused_until_ns ||
        (keeper->heartbeat.is_failing && !keeper->heartbeat.is_full))
        return;
    while (!TAILQ_EMPTY(&writer->unsent) && writer->batch_count < BATCHES_MAX)
        if (!send_batch(keeper))
            return;
}

bool writer_is_idle(const struct keeper *keeper)
{
    return TAILQ_EMPTY(&keeper->writer.unsent) && keeper->writer.batch_count == 0;
}

void writer_cancel(struct keeper *keeper)
{
    struct batch *next;

    for (struct batch *batch = LIST_FIRST(&keeper->writer.batches); batch != NULL; batch = next) {
        next = LIST_NEXT(batch, link);
        etcd_call_cancel(batch->call);
        finish(batch, NULL);
    }
}
