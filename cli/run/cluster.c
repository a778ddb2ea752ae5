#include "cli/run/cluster.h"

#include "cli/common/query.h"
#include "cli/common/row.h"
#include "cli/run/deadline.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ANSWER_LEAST_MS = 100,
    ANSWER_MOST_MS = 2000,
    RETRY_PAUSE_MS = 20,
};

/*
 * The host's ttl, or 0 if the daemon does not say. One that is stopped must not use up the time
 * that the key has left.
 */
static int64_t ask_ttl_ms(int64_t valid_ms)
{
    int64_t answer_ms = earlier(ANSWER_LEAST_MS + valid_ms / 8, ANSWER_MOST_MS);
    json_object *request = request_new("cluster");
    struct answer answer = {0};
    int64_t ttl_ms = 0;

    if (query_within(request, &answer, (int)answer_ms) == EXIT_OK) {
        json_object *standing = row_parse(answer_line(&answer));

        ttl_ms = (int64_t)(row_real(standing, "ttl_seconds") * 1000);
        json_object_put(standing);
    }
    answer_deinit(&answer);
    json_object_put(request);
    return ttl_ms;
}

/* A waiter can be granted its key while no daemon runs. The time left then stands for the ttl. */
static struct margins margins_for(int64_t ttl_ms, int64_t valid_ms)
{
    int64_t ttl_ns = (ttl_ms > valid_ms ? ttl_ms : valid_ms) * MILLISECOND_NS;

    return (struct margins){.term_ns = ttl_ns / 4, .kill_ns = ttl_ns / 10};
}

static void export_token(uint64_t token)
{
    char digits[sizeof "18446744073709551615"];

    snprintf(digits, sizeof digits, "%" PRIu64, token);
    if (setenv("HOLDFAST_TOKEN", digits, 1) < 0)
        need(NULL);
}

/* HF_TIMEOUT if the held key has too little time left until the job's deadline. */
static hf_status await_time_to_run(const struct job *job, hf_session *session,
                                   struct margins *margins)
{
    int64_t valid_ms = 0, ttl_ms;

    hf_fence(session, cluster_key(job), NULL, &valid_ms);
    ttl_ms = ask_ttl_ms(valid_ms);
    for (;;) {
        uint64_t token;
        hf_status status = hf_fence(session, cluster_key(job), &token, &valid_ms);

        if (status != HF_OK)
            return status;
        *margins = margins_for(ttl_ms, valid_ms);
        if (valid_ms * MILLISECOND_NS > margins->term_ns) {
            export_token(token);
            return HF_OK;
        }
        if (deadline_left_ms(job->deadline_ns) == 0)
            return HF_TIMEOUT;
        poll(NULL, 0, RETRY_PAUSE_MS);
    }
}

hf_status cluster_take(const struct job *job, hf_session *session, struct margins *margins,
                       const char **refusal)
{
    hf_key key = cluster_key(job);
    hf_status status;

    *refusal = NULL;
    for (;;) {
        status = hf_lock(session, key, job->mode, 0, deadline_left_ms(job->deadline_ns));
        if (status != HF_OK)
            return status;
        status = await_time_to_run(job, session, margins);
        if (status != HF_LAPSED)
            break;
        hf_unlock(session, key, job->mode, 0);
    }
    if (status != HF_TIMEOUT)
        return status;
    *refusal = "this host is losing touch with its cluster, and has under a quarter of its ttl "
               "left; see 'holdfast cluster'";
    /* With -n, a conflict means that somebody else has the key. */
    return job->timeout_ms == 0 ? HF_UNAVAILABLE : HF_TIMEOUT;
}
