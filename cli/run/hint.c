#include "cli/run/hint.h"

#include "cli/common/query.h"
#include "cli/common/row.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* A cycle may close at any time, but thousands of runs must not keep the daemon busy. */
    FIRST_PAUSE_S = 1,
    LONGEST_PAUSE_S = 32,
};

static struct {
    uint64_t session;
    const char *remedy;
    pthread_mutex_t mutex; /* guards is_over, and is held while the hint is printed */
    bool is_over;
} hint = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static const char *remedy_for(const struct job *job)
{
    if (job->path != NULL)
        return "lock the file in only one of them, or use a name and --nest";
    if (job->cluster)
        return "it will never end; lock the cluster key in only one of them";
    if (job->slots != 0)
        return "it may never end; with --nest, such a deadlock is detected";
    return "it will never end; --nest lets an inner run work under that lock";
}

/* Prints the hint if one of the rows, which may be NULL, calls for it. Whether to go on asking. */
static bool consider(json_object *ancestors)
{
    size_t count = ancestors != NULL ? json_object_array_length(ancestors) : 0;
    bool is_over;

    pthread_mutex_lock(&hint.mutex);
    for (size_t i = 0; i < count && !hint.is_over; i++) {
        json_object *row = json_object_array_get_idx(ancestors, i);

        if (!row_flag(row, "detached") || !row_flag(row, "in_the_way"))
            continue;
        fail(EXIT_OK, "waiting for what the enclosing %s holds. If that run waits for this one, %s",
             show_client(row), hint.remedy);
        hint.is_over = true;
    }
    is_over = hint.is_over;
    pthread_mutex_unlock(&hint.mutex);
    return !is_over;
}

static bool ask(void)
{
    json_object *request = request_new("ancestors"), *ancestors = NULL;
    struct answer answer = {0};
    bool goes_on = true;

    request_number(request, "session", hint.session);
    if (query_quietly(request, &answer) == EXIT_OK) {
        ancestors = answer_rows(&answer);
        /* A session gains no ancestors. */
        goes_on = json_object_array_length(ancestors) > 0 && consider(ancestors);
    }
    json_object_put(ancestors);
    answer_deinit(&answer);
    json_object_put(request);
    return goes_on;
}

static void *watch(void *unused)
{
    unsigned pause_s = FIRST_PAUSE_S;

    for (unsigned waited_s = 0;;
         pause_s = waited_s < LONGEST_PAUSE_S ? waited_s : LONGEST_PAUSE_S) {
        sleep(pause_s);
        waited_s += pause_s;
        if (!consider(NULL) || !ask())
            return unused;
    }
}

void hint_start(const struct job *job, const hf_session *session)
{
    sigset_t all, original;
    pthread_t thread;

    hint.session = hf_session_id(session);
    hint.remedy = remedy_for(job);
    /* The thread may outlast the wait, and must take no signal that is the relay's. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
}

void hint_stop(void)
{
    pthread_mutex_lock(&hint.mutex);
    hint.is_over = true;
    pthread_mutex_unlock(&hint.mutex);
}
