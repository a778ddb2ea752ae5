/* holdfast run: takes the lock, runs the command, and ends the lock as the command's end asks. */
#include "cli/common/commands.h"
#include "cli/run/acquire.h"
#include "cli/run/child.h"
#include "cli/run/deadline.h"
#include "cli/run/robust.h"
#include "process/relay.h"

#include <stdio.h>
#include <stdlib.h>

static int run_command_under(const struct job *job, struct hold *hold)
{
    struct outcome outcome = child_run(job, hold);

    if (job->robust && !outcome.lost)
        robust_end(job, hold->session, &outcome);
    /* Exiting with the session open leaves the lock to those who have inherited its descriptor. */
    if (job->close || !outcome.may_have_steps)
        hold_release(hold);
    if (outcome.terminal_signal != 0)
        relay_die_of(outcome.terminal_signal);
    return outcome.lost ? EXIT_SYSTEM : outcome.code;
}

static int run_job(struct job *job)
{
    int64_t began_ns = clock_now_ns();
    struct hold hold;
    int code;

    if (!acquire(job, &hold, &code)) {
        hold_release(&hold);
        return code;
    }
    if (job->verbose) {
        printf("holdfast run: getting lock took %.6f seconds\nholdfast run: executing %s\n",
               (double)(clock_now_ns() - began_ns) / 1e9, quoted(job->command[0]));
        fflush(stdout);
        clearerr(stdout); /* the exit status is the command's */
    }
    if (!job->no_fork)
        return run_command_under(job, &hold);
    code = child_exec(job->command);
    hold_release(&hold);
    return code;
}

static int run_main(int argc, char **argv)
{
    struct job job;
    int code;

    job_parse(&job, argc, argv);
    code = run_job(&job);
    free(job.names);
    return code;
}

const struct command run_command = {
    .name = "run",
    .synopsis = "[OPTION]... NAME [--] COMMAND [ARG]...\n"
                "   or: holdfast run [OPTION]... NAME -c STRING",
    .summary = "Run a command while holding a lock",
    .help = "The command gets this process's signals, and the lock is free once it exits. If it\n"
            "is killed, the lock lasts until the processes that it started have ended too.\n"
            "Exits with the command's status (128+N after signal N), or with 1 on a conflict,\n"
            "64 on bad usage, 66 without a daemon or cluster, 69 if the command cannot be\n"
            "executed, and 71 on a system error or if the lock was being lost.\n\n"
            "  -s, --shared                  take the lock in mode share\n"
            "  -x, -e, --exclusive           take it in mode exclusive (the default)\n"
            "      --mode MODE               access_share, row_share, row_exclusive,\n"
            "                                share_update_exclusive, share,\n"
            "                                share_row_exclusive, exclusive, access_exclusive\n"
            "  -k NAME                       take this lock too, together with the others\n"
            "      --file                    NAME is a file: lock it as flock(1) does, too\n"
            "      --robust                  set HOLDFAST_ABANDONED=1 if an earlier --robust\n"
            "                                command was killed; exit 0 clears that\n"
            "      --nest                    runs inside this one, and this one inside another,\n"
            "                                do not wait for the enclosing run's locks\n"
            "      --cluster                 lock NAME on every host of the cluster, set\n"
            "                                HOLDFAST_TOKEN, and stop the command with all\n"
            "                                its processes before this host loses the lock\n"
            "      --slots N                 take one of NAME's N permits in place of a lock,\n"
            "                                and put its number in HOLDFAST_SLOTS\n"
            "      --take K                  with --slots: take K permits, all at once\n"
            "      --label TEXT              what listings call this run\n"
            "  -n, --nb, --nonblock          fail rather than wait\n"
            "  -w, --wait, --timeout SECONDS fail after this long, connecting included\n"
            "  -E, --conflict-exit-code CODE exit with this, not 1, on such a failure\n"
            "  -o, --close                   free the lock at once if this process is killed\n"
            "  -F, --no-fork                 become the command; the lock lasts until the\n"
            "                                last process that inherits it has ended\n"
            "  -c, --command STRING          after NAME: run STRING with $SHELL -c\n"
            "      --verbose                 say how long the wait took, or who has the lock\n",
    .main = run_main,
};
