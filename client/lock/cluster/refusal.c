#include "client/lock/cluster/refusal.h"

#include "shm/cluster/petition.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    CAUSE_SIZE = PETITION_TEXT_SIZE
};

hf_status refuse_no_cluster(hf_session *s)
{
    if (!(atomic_load(&s->table.header->features) & FEATURE_CLUSTER))
        return fail(s, HF_VERSION,
                    "the daemon has no cluster keys: upgrade holdfastd to release 0.2 or later, "
                    "restart it, and start holdfast-etcd");
    return fail(s, HF_UNAVAILABLE,
                "this host is in no cluster: start holdfast-etcd, or use an ordinary key for a "
                "lock on this host alone");
}

hf_status refuse_clock(hf_session *s, int error)
{
    if (error == -ENOMEM)
        return fail_memory(s);
    if (error == -EXDEV)
        return fail(s, HF_STATE,
                    "the process has made a time namespace for its children, and so cannot learn "
                    "the offset of its own: lock cluster keys in a child, or before unshare");
    errno = -error;
    return fail(s, HF_SYSTEM,
                "cannot learn the process's time namespace from /proc (%m), without which no lapse "
                "of a cluster key can be told: mount /proc");
}

hf_status refuse_lapsed(hf_session *s, struct named_key key)
{
    char phrase[KEY_PHRASE_SIZE];
    struct standing standing;

    cluster_standing(&s->table, &standing);
    return fail(s, HF_LAPSED,
                "the hold of %s has lapsed, because this host lost touch with its cluster: stop "
                "the guarded work, and unlock it%s%s",
                key_phrase(key.key, key.name, phrase),
                standing.trouble[0] != '\0' ? ". holdfast-etcd says: " : "", standing.trouble);
}

hf_status refuse_exemption(hf_session *s, const struct request *request)
{
    char phrase[KEY_PHRASE_SIZE];

    return fail(s, HF_STATE,
                "an ancestor of this session holds %s in a mode that conflicts with %s, and a new "
                "token would fence it out: work under the ancestor's token, or open the session "
                "with HF_DETACHED to wait for the key",
                key_phrase(request->key.key, request->key.name, phrase), mode_name(request->mode));
}

/* Why the session's petition has not been admitted. */
static void find_cause(hf_session *s, hf_status status, char out[CAUSE_SIZE])
{
    char shown[TEXT_ESCAPED_SIZE(HOST_NAME_SIZE)];
    char host[HOST_NAME_SIZE];
    struct standing standing;

    out[0] = '\0';
    if (petition_own_state(&s->agent) > PETITION_ADMITTED)
        petition_own_text(&s->agent, out);
    if (out[0] != '\0')
        return;
    cluster_standing(&s->table, &standing);
    petition_own_blocker(&s->agent, host);
    if (status == HF_FULL)
        snprintf(out, CAUSE_SIZE, "release some, or raise max_locks, which is %u",
                 s->table.geometry.max_locks);
    else if (slot_find(&s->table, standing.keeper) == 0 ||
             liveness_is_dead(&s->agent, standing.keeper))
        snprintf(out, CAUSE_SIZE, "holdfast-etcd is not running: start it");
    else if (standing.trouble[0] != '\0')
        snprintf(out, CAUSE_SIZE, "holdfast-etcd says: %s", standing.trouble);
    else if (cluster_time_left_ns(&s->table, standing.term) == 0)
        snprintf(out, CAUSE_SIZE,
                 "this host is out of touch with its cluster: see the log of holdfast-etcd");
    else if (host[0] != '\0')
        snprintf(out, CAUSE_SIZE, "host \"%s\" has it, or is ahead in the queue",
                 text_escape(shown, sizeof shown, host, strlen(host)));
    else if (status == HF_BUSY || status == HF_DEADLOCK)
        snprintf(out, CAUSE_SIZE, "another process holds or awaits it: see `holdfast cluster`");
    else
        snprintf(out, CAUSE_SIZE, "this host has not been granted it: see `holdfast cluster`");
}

hf_status refuse_petition(hf_session *s, const struct request *request, hf_status status)
{
    const char *mode = mode_name(request->mode);
    char key[KEY_PHRASE_SIZE];
    char cause[CAUSE_SIZE];

    key_phrase(request->key.key, request->key.name, key);
    find_cause(s, status, cause);
    switch (status) {
    case HF_TIMEOUT:
        return fail(s, status, "timed out after %" PRId64 " ms waiting for %s in %s mode: %s",
                    request->deadline.timeout_ms, key, mode, cause);
    case HF_CANCELED:
        return fail(s, status, "canceled while waiting for %s in %s mode: %s", key, mode, cause);
    case HF_UNAVAILABLE:
        return fail(s, status, "the cluster gave no answer in %d s about %s: %s",
                    TRY_ANSWER_MS / 1000, key, cause);
    case HF_DEADLOCK:
        return fail(s, status, "deadlock: abort and try again. Was waiting for %s in %s mode: %s",
                    key, mode, cause);
    case HF_FULL:
        return fail(s, status, "this host has no room for %s: %s", key, cause);
    default:
        return fail(s, status, "would have to wait for %s in %s mode: %s", key, mode, cause);
    }
}
