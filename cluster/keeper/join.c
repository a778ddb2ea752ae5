#include "cluster/keeper/join.h"

#include "cluster/keeper/heartbeat.h"
#include "cluster/keeper/mirror.h"
#include "cluster/keeper/state_file.h"
#include "cluster/keeper/term.h"
#include "cluster/keeper/trouble.h"
#include "daemon/base/log.h"

#include <event2/util.h>
#include <inttypes.h>

enum {
    JOIN_TIMEOUT_MS = 2000,
    /* Covers what other hosts have seen beyond this one, and the lag of the state file. */
    OFFSET_STEP = 1000000,
};

static void start_mirror(struct keeper *keeper)
{
    keeper->mirror.progress_ns = cluster_clock_ns();
    mirror_start(keeper);
}

static void on_joined(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    if (!heartbeat_is_answered(keeper, reply))
        return;
    if (!term_check_revision(keeper, keeper->heartbeat.floor, reply->revision) ||
        !reply->succeeded) {
        timer_set(keeper->heartbeat.timer, 0);
        return;
    }
    log_message(LOG_INFO, "joined the cluster at %s as %s", keeper->prefix,
                keeper->term.membership.host);
    term_begin(keeper, keeper->heartbeat.incarnation, reply->revision);
    start_mirror(keeper);
    heartbeat_succeeded(keeper, reply->revision);
}

/* Each attempt has an incarnation of its own, since one that timed out may be applied later. */
static void make_host_key(struct keeper *keeper)
{
    uint64_t *incarnation = &keeper->heartbeat.incarnation;
    struct etcd_txn *txn = etcd_txn_new();
    struct path_text path;

    do
        evutil_secure_rng_get_bytes(incarnation, sizeof *incarnation);
    while (*incarnation == 0);
    etcd_txn_if(txn, format_host_path(&path, keeper->prefix, *incarnation), ETCD_CREATE_REVISION,
                0);
    heartbeat_add_put(keeper, txn, *incarnation);
    heartbeat_commit(keeper, txn, JOIN_TIMEOUT_MS, on_joined);
}

/* Whether it is too early to go on. If so, there will be another attempt at that time. */
static bool must_wait(struct keeper *keeper, int64_t until_ns)
{
    int64_t left_ns = until_ns - cluster_clock_ns();

    if (left_ns <= 0)
        return false;
    trouble_set(keeper, TROUBLE_HEARTBEAT,
                "waiting for one ttl, so that holds from before a restore of etcd have lapsed");
    timer_set(keeper->heartbeat.timer, left_ns);
    return true;
}

static void on_raised(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    if (!heartbeat_is_answered(keeper, reply))
        return;
    if (reply->succeeded)
        log_message(LOG_NOTICE, "raised the cluster's offset of tokens to %" PRId64,
                    keeper->options.config->token_offset);
    join_start(keeper);
}

static void raise_offset(struct keeper *keeper)
{
    struct path_text text;
    struct etcd_bytes path = format_tokens_path(&text, keeper->prefix);
    struct value_text value;
    struct etcd_txn *txn;

    term_end(keeper, "token_offset was raised");
    if (must_wait(keeper, keeper->started_ns + keeper_ttl_ns(keeper)))
        return;
    txn = etcd_txn_new();
    etcd_txn_if(txn, path, ETCD_MOD_REVISION, keeper->term.offset_revision);
    etcd_txn_put(txn, path,
                 format_number_value(&value, "offset", keeper->options.config->token_offset));
    heartbeat_commit(keeper, txn, JOIN_TIMEOUT_MS, on_raised);
}

static bool read_offset(struct keeper *keeper, const struct etcd_reply *reply)
{
    struct term *term = &keeper->term;
    const struct etcd_kv *kv;

    term->offset = term->offset_revision = 0;
    if (reply->result_count == 0 || reply->results[0].kv_count == 0)
        return true;
    kv = &reply->results[0].kvs[0];
    term->offset_revision = kv->mod_revision;
    return format_parse_number(kv->value, "offset", TOKEN_OFFSET_MAX, &term->offset) ||
           problem_set(&keeper->fatal,
                       "%s/tokens in etcd is damaged, or from a newer holdfast-etcd. Run the newer "
                       "one, or delete that key and set token_offset as after a restore",
                       keeper->prefix);
}

static bool check_revision(struct keeper *keeper, int64_t revision)
{
    int64_t expected = keeper->heartbeat.floor - keeper->term.offset;

    if (revision >= TOKEN_OFFSET_MAX)
        return problem_set(&keeper->fatal,
                           "etcd's revision, %" PRId64 ", is too high to fit in a token. Use "
                           "another etcd",
                           revision);
    if (revision < expected)
        return problem_set(
            &keeper->fatal,
            "etcd is at revision %" PRId64 ", but this host has seen %" PRId64
            ": it was restored or replaced, and tokens would go back. To go on with "
            "higher ones, set token_offset = %" PRId64 " and start holdfast-etcd "
            "again. If no token was stored anywhere, remove %s/" STATE_FILE_NAME " instead",
            revision, expected, (keeper->term.highest / OFFSET_STEP + 2) * OFFSET_STEP,
            SHOWN(keeper->options.config->state_dir));
    return true;
}

static void refuse(struct keeper *keeper)
{
    term_end(keeper, "etcd cannot be trusted with tokens");
    term_finish(keeper);
}

static void resume(struct keeper *keeper, uint64_t cluster_id)
{
    if (keeper->term.membership.cluster_hash != term_cluster_hash(keeper, cluster_id)) {
        term_end(keeper, "they are from another etcd or prefix");
        return;
    }
    log_message(LOG_INFO, "carrying on in the cluster at %s as %s", keeper->prefix,
                keeper->term.membership.host);
    keeper->term.phase = PHASE_MEMBER;
    keeper->heartbeat.is_failing = true; /* until one shows that the host's key is still there */
    start_mirror(keeper);
    heartbeat_send(keeper);
}

/* Whether the endpoints have all become another cluster, which the client will never accept. */
static bool is_replaced(struct keeper *keeper, const struct etcd_reply *reply)
{
    size_t *strangers = &keeper->heartbeat.strangers;

    *strangers = reply->failure == ETCD_OTHER_CLUSTER ? *strangers + 1 : 0;
    return *strangers >= keeper->options.config->etcd.endpoint_count;
}

static void on_offset(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    if (is_replaced(keeper, reply)) {
        keeper->heartbeat.call = NULL;
        problem_set(&keeper->fatal, "%s", reply->problem);
        refuse(keeper);
        return;
    }
    if (!heartbeat_is_answered(keeper, reply))
        return;
    if (!read_offset(keeper, reply)) {
        refuse(keeper);
        return;
    }
    if (keeper->options.config->token_offset > keeper->term.offset) {
        raise_offset(keeper);
        return;
    }
    if (!check_revision(keeper, reply->revision)) {
        refuse(keeper);
        return;
    }
    term_note_revision(keeper, reply->revision);
    if (keeper->term.phase == PHASE_RESUMING)
        resume(keeper, reply->cluster_id);
    else if (!must_wait(keeper, keeper->term.join_after_ns))
        make_host_key(keeper);
}

void join_start(struct keeper *keeper)
{
    struct etcd_txn *txn = etcd_txn_new();
    struct path_text path;

    mirror_stop(keeper);
    etcd_txn_get(txn, format_tokens_path(&path, keeper->prefix), ETCD_KEY, 1);
    /* No host has this key. The delete takes the read through etcd's log, so it is never stale. */
    etcd_txn_delete(txn, format_host_path(&path, keeper->prefix, 0));
    heartbeat_commit(keeper, txn, JOIN_TIMEOUT_MS, on_offset);
}
