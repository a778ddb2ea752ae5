#include "cli/run/acquire.h"

#include "cli/run/connect.h"
#include "cli/run/deadline.h"
#include "cli/run/file.h"
#include "cli/run/hint.h"
#include "cli/run/inherited.h"
#include "cli/run/nest.h"
#include "cli/run/robust.h"
#include "cli/run/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static hf_status lock_names(const struct job *job, hf_session *session, int64_t timeout_ms)
{
    hf_key *keys = need(calloc(job->name_count, sizeof *keys));
    hf_status status;

    for (size_t i = 0; i < job->name_count; i++)
        keys[i] = hf_name(job->names[i]);
    status = hf_lock_many(session, keys, job->name_count, job->mode, 0, timeout_ms);
    free(keys);
    return status;
}

static hf_status take_local(const struct job *job, hf_session *session, int64_t timeout_ms)
{
    return job->slots != 0 ? slots_take(job, session, timeout_ms)
                           : lock_names(job, session, timeout_ms);
}

static hf_status wait_for(const struct job *job, struct hold *hold)
{
    int64_t left_ms = deadline_left_ms(job->deadline_ns);
    bool needs_hint = left_ms != 0 && nest_has_parent();
    hf_status status;

    if (needs_hint)
        hint_start(job, hold->session);
    status = job->cluster ? cluster_take(job, hold->session, &hold->margins, &hold->refusal)
                          : take_local(job, hold->session, left_ms);
    if (needs_hint)
        hint_stop();
    return status;
}

static void end_session(struct hold *hold)
{
    hf_disconnect(hold->session);
    if (hold->keep_fd >= 0)
        close(hold->keep_fd);
    hold->session = NULL;
    hold->keep_fd = -1;
}

/* Connects, and takes the locks or permits. Returns an exit code and, if that is EXIT_OK, sets
 * *status. */
static int connect_and_lock(const struct job *job, struct hold *hold, hf_status *status)
{
    bool has_inherited = inherited_may_exist(), closed = false;
    int *keep_fd = has_inherited || !job->close ? &hold->keep_fd : NULL;
    int code = connect_session(job, &hold->session, keep_fd);

    if (code == EXIT_OK && has_inherited) {
        /* Trying a cluster key first would cost round trips, and seconds without etcd. */
        *status = job->cluster ? HF_BUSY : take_local(job, hold->session, 0);
        if (*status != HF_BUSY)
            return EXIT_OK;
        code = inherited_close_holders(job, hf_session_id(hold->session), hold->keep_fd,
                                       hold->file_fd, &closed);
    }
    if (code == EXIT_OK && closed) {
        /*
         * Closing the descriptors may have ended the holders. The daemon releases their locks
         * before it admits another session, so after connecting anew even -n finds them free.
         */
        end_session(hold);
        code = connect_session(job, &hold->session, keep_fd);
    }
    if (code == EXIT_OK)
        *status = wait_for(job, hold);
    return code;
}

static int refuse(const struct job *job, const struct hold *hold, hf_status status)
{
    hf_session *session = hold->session;

    if (hold->refusal != NULL)
        return fail(status == HF_TIMEOUT ? job->conflict_code : EXIT_NO_DAEMON, "%s",
                    hold->refusal);
    if (status == HF_BUSY || status == HF_TIMEOUT)
        return job->verbose ? fail(job->conflict_code, "%s", hf_errmsg(session))
                            : job->conflict_code;
    if (status == HF_CANCELED || status == HF_DEADLOCK)
        return fail(job->conflict_code, "%s", hf_errmsg(session));
    return fail_call(session, status);
}

static int refuse_file(const struct job *job, int error)
{
    if (error != -EWOULDBLOCK)
        return fail(EXIT_SYSTEM, "cannot lock the file %s: %s", quoted(job->path),
                    strerror(-error));
    if (job->verbose)
        fail(EXIT_OK, "another program has locked %s with flock; see lslocks", quoted(job->path));
    return job->conflict_code;
}

/* Unlike the originals, these copies stay open across exec. Returns an exit code. */
static int pass_descriptors(const struct hold *hold)
{
    if (hold->file_fd >= 0)
        inherited_pair(hold->keep_fd, hold->file_fd);
    if (fcntl(hold->keep_fd, F_DUPFD, PASSED_FD_LEAST) < 0 ||
        (hold->file_fd >= 0 && fcntl(hold->file_fd, F_DUPFD, PASSED_FD_LEAST) < 0))
        return fail(EXIT_SYSTEM, "cannot pass the lock to the command: %s", strerror(errno));
    return EXIT_OK;
}

bool acquire(struct job *job, struct hold *hold, int *code)
{
    hf_status status = HF_OK;

    *hold = (struct hold){.keep_fd = -1, .file_fd = -1};
    *code = job->path != NULL ? file_open(job, &hold->file_fd) : EXIT_OK;
    if (*code == EXIT_OK)
        *code = connect_and_lock(job, hold, &status);
    if (*code != EXIT_OK)
        return false;
    /* The name is locked first, so that runs queue where listings and the detector see them. */
    if (status == HF_OK && job->path != NULL) {
        int error = file_lock(job, hold->file_fd);

        if (error < 0) {
            *code = refuse_file(job, error);
            return false;
        }
        if (hf_check(hold->session) != HF_OK)
            status = lock_names(job, hold->session, 0); /* which fails, and says why */
    }
    /* Only now, so that a run that is killed while it waits for the file marks nothing. */
    if (status == HF_OK && job->robust)
        status = robust_begin(job, hold->session);
    if (status != HF_OK) {
        *code = refuse(job, hold, status);
        return false;
    }
    nest_export(job, hold->session);
    *code = job->close ? EXIT_OK : pass_descriptors(hold);
    return *code == EXIT_OK;
}

void hold_release(struct hold *hold)
{
    /* The file goes first, so that the next run does not get the name and find the file locked. */
    if (hold->file_fd >= 0)
        flock(hold->file_fd, LOCK_UN);
    end_session(hold);
}
