/* Starts, kills and replaces the processes of a stress run, and holds its checkpoints. */
#include "cli/common/command.h"
#include "cli/stress/report.h"
#include "cli/stress/rounds.h"
#include "cli/stress/standstill.h"
#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MS = 2,
    CHECKPOINT_INTERVAL_MS = 2000,
    STARTS_AT_ONCE = 100, /* thousands would time out in hf_connect, and try again */
    MS_PER_MINUTE = 60000,
};

struct run {
    const struct stress_options *options;
    const char *socket;
    struct ledger *ledger;
    pid_t *pids;      /* by seat; 0 if empty */
    uint32_t auditor; /* the last seat */
    struct stress_daemon daemon;
    int log_fd; /* the output of the daemon and of verify, since the last checkpoint */
    sigset_t signals;
    uint64_t random;
    uint64_t births;
    uint64_t kills_ordered;
    int64_t daemon_due_ms; /* when to kill it or, while none runs, to start it */
    int64_t progress_due_ms;
    struct stress_record record;
    struct standstill standstill;
    bool has_killed; /* since the last checkpoint */
    bool interrupted;
    int exit_code;
};

static void fail_system(struct run *run, const char *what)
{
    run->exit_code = fail(EXIT_SYSTEM, "cannot %s: %s", what, strerror(errno));
}

/* The child does not get the terminal's signals, so an interrupted run can end with its checks. */
static pid_t fork_apart(void)
{
    pid_t pid = spawn_fork(SIGKILL);

    if (pid == 0)
        setpgid(0, 0);
    return pid;
}

static _Noreturn void become_tool(const struct run *run, const char *command, int output_fd)
{
    dup2(output_fd, STDOUT_FILENO);
    dup2(output_fd, STDERR_FILENO);
    execl("/proc/self/exe", "holdfast", command, "--socket", run->socket, (char *)NULL);
    _exit(fail(EXIT_CANNOT_EXECUTE, "cannot run holdfast %s: %s", command, strerror(errno)));
}

static void start_worker(struct run *run, uint32_t seat)
{
    struct worker worker = {
        .options = run->options,
        .socket = run->socket,
        .ledger = run->ledger,
        .seat = seat,
        .claimant = seat,
        .random = (run->options->seed ^ ++run->births << 32) * UINT64_C(0x9e3779b97f4a7c15),
    };
    pid_t pid = fork_apart();

    if (pid < 0) {
        fail_system(run, "start another worker (lower --clients, or raise ulimit -u)");
    } else if (pid > 0) {
        run->pids[seat] = pid;
    } else if (seat == run->auditor) {
        worker_audit(&worker);
        worker_note_call(&worker, "holdfast verify");
        become_tool(run, "verify", run->log_fd);
    } else {
        worker_run(&worker);
        _exit(EXIT_OK);
    }
}

static void fail_process(struct run *run, int exit_code, const char *who, int status)
{
    if (WIFSIGNALED(status))
        fail(exit_code, "%s died: %s", who, strsignal(WTERMSIG(status)));
    else
        fail(exit_code, "%s exited with %d", who, WEXITSTATUS(status));
    run->exit_code = exit_code;
}

static void on_worker_exit(struct run *run, uint32_t seat, int status)
{
    run->pids[seat] = 0;
    if (run->ledger->complainant != NO_SEAT)
        return;
    if (run->ledger->seats[seat].doomed && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        run->record.kills++;
        ledger_vacate(run->ledger, seat);
        start_worker(run, seat);
    } else if (status != 0) {
        fail_process(run, EXIT_NO,
                     seat == run->auditor ? "violation: the check of the table"
                                          : "violation: a worker",
                     status);
    }
}

static void on_daemon_exit(struct run *run, int status)
{
    run->daemon.pid = 0;
    if (run->record.started_ms)
        fail_process(run, EXIT_NO, "violation: the daemon", status);
    else
        fail_process(run, EXIT_NO_DAEMON, "the private daemon", status);
}

static void collect_children(struct run *run)
{
    int status;

    /* Bounded, since the replacements may die as fast as they are made. */
    for (int left = 64; left && !run->exit_code; left--) {
        pid_t pid = waitpid(-1, &status, WNOHANG);

        if (pid <= 0)
            return;
        if (pid == run->daemon.pid)
            on_daemon_exit(run, status);
        for (uint32_t seat = 0; seat <= run->auditor; seat++) {
            if (run->pids[seat] == pid) {
                on_worker_exit(run, seat, status);
                break;
            }
        }
    }
}

/* Prints who waits, and for whom. */
static void report_waits(const struct run *run)
{
    report_stragglers(run->ledger, run->pids);
    pid_t pid = fork_apart();
    if (pid == 0) {
        alarm(10);
        become_tool(run, "blockers", STDERR_FILENO);
    }
    if (pid > 0)
        waitpid(pid, NULL, 0);
}

static void report_stall(struct run *run)
{
    run->exit_code =
        fail(EXIT_NO, "violation: no progress for %" PRId64 " ms", run->options->stall_ms);
    report_waits(run);
}

/*
 * The poll is there for a waker that is killed, so after a kill it may rightly end a wait. On a
 * daemon that is not private, the workers may be waiting for strangers.
 */
static void watch_for_lost_wake_up(struct run *run)
{
    if (run->exit_code || run->has_killed || run->daemon.pid == 0 ||
        !standstill_watch(&run->standstill, run->ledger, run->pids, run->daemon.pid))
        return;
    run->exit_code =
        fail(EXIT_NO, "violation: lost wake-up: every process sleeps, with no deadlock, "
                      "in a wait that only the library's poll can end");
    report_waits(run);
}

/* Waits a moment, and attends to all that has happened. False once the run has failed. */
static bool tick(struct run *run)
{
    /* A tick's work grows with the number of workers, and so does the pause between two. */
    struct timespec moment = {.tv_nsec = (TICK_MS + run->auditor / 200L) * MILLISECOND_NS};
    int signal_number = sigtimedwait(&run->signals, NULL, &moment);
    uint32_t complainant = run->ledger->complainant;
    int64_t now_ms = clock_now_ms();

    if (signal_number > 0 && signal_number != SIGCHLD) {
        if (run->interrupted)
            run->exit_code = 128 + signal_number;
        run->interrupted = true;
    }
    if (complainant != NO_SEAT && !run->exit_code) {
        const struct seat *seat = &run->ledger->seats[complainant];

        run->exit_code =
            fail(seat->exit_code, "%sstress-%" PRIu32 ": %s",
                 seat->exit_code == EXIT_NO ? "violation: " : "", complainant, seat->complaint);
    }
    collect_children(run);
    watch_for_lost_wake_up(run);
    if (!run->exit_code && run->options->socket == NULL && !run->daemon.pid &&
        now_ms >= run->daemon_due_ms &&
        !stress_daemon_start(&run->daemon, run->options, run->log_fd))
        fail_system(run, "start the daemon");
    if (run->record.started_ms && now_ms >= run->progress_due_ms) {
        report_progress(&run->record, run->ledger, &run->daemon);
        run->progress_due_ms = now_ms + 1000 - (now_ms - run->record.started_ms) % 1000;
    }
    return !run->exit_code;
}

/* Kills what the rates call for by now, which makes up for the pause at a checkpoint. */
static void order_kills(struct run *run)
{
    const struct stress_options *options = run->options;
    uint64_t elapsed_ms = (uint64_t)(clock_now_ms() - run->record.started_ms);
    uint64_t due = elapsed_ms * options->kills_per_minute / MS_PER_MINUTE;

    for (int left = 8; left && run->kills_ordered < due; left--) {
        uint32_t seat = stress_random(&run->random, options->clients);

        run->has_killed = true;
        if (run->ledger->kill_orders < 4 && stress_random(&run->random, 4) != 0) {
            run->ledger->kill_orders++;
            run->kills_ordered++;
        } else if (run->pids[seat] && !atomic_exchange(&run->ledger->seats[seat].doomed, true)) {
            kill(run->pids[seat], SIGKILL);
            run->kills_ordered++;
        }
    }
    /* By chance, so that some kills land in the daemon's start. */
    due = (elapsed_ms * options->daemon_kills_per_minute + MS_PER_MINUTE / 2) / MS_PER_MINUTE;
    if (run->daemon.pid && run->record.daemon_kills < due && stress_random(&run->random, 8) == 0) {
        stress_daemon_kill(&run->daemon);
        run->record.daemon_kills++;
        run->has_killed = true;
        run->daemon_due_ms = clock_now_ms() + stress_random(&run->random, 30);
    }
}

static uint32_t count_busy(const struct run *run)
{
    uint32_t busy = 0;

    for (uint32_t index = 0; index <= run->auditor; index++) {
        const struct seat *seat = &run->ledger->seats[index];

        busy += run->pids[index] && (seat->resting != run->ledger->phase || seat->doomed);
    }
    return busy;
}

/*
 * Waits until every worker rests or has left. Rounds are finite and no new one begins, so however
 * many workers there are, a grant or an arrival must keep coming.
 */
static bool await_calm(struct run *run)
{
    int64_t moved_ms = clock_now_ms();
    uint64_t last_mark = 0;

    for (uint32_t busy; !run->exit_code && (busy = count_busy(run)) != 0; tick(run)) {
        uint64_t mark = ledger_total(run->ledger, TALLY_GRANTS) - busy;

        if (mark != last_mark)
            moved_ms = clock_now_ms();
        else if (clock_now_ms() - moved_ms > run->options->stall_ms)
            report_stall(run);
        last_mark = mark;
    }
    return !run->exit_code;
}

/* Leaves the workers at rest. */
static bool checkpoint(struct run *run)
{
    ledger_next_phase(run->ledger);
    if (!await_calm(run))
        return false;
    start_worker(run, run->auditor);
    if (!await_calm(run))
        return false;
    run->has_killed = run->ledger->kill_orders > 0; /* those are still to be carried out */
    report_checkpoint(&run->record, stress_daemon_usage(&run->daemon));
    if (ftruncate(run->log_fd, 0) < 0)
        fail_system(run, "empty the log");
    return !run->exit_code;
}

static void conduct(struct run *run)
{
    int64_t interval_ms = CHECKPOINT_INTERVAL_MS;

    /* The first checkpoint lasts until all have connected. */
    ledger_next_phase(run->ledger);
    for (uint32_t seat = 0; seat < run->auditor && !run->exit_code; seat++) {
        if (seat % STARTS_AT_ONCE != 0 || await_calm(run))
            start_worker(run, seat);
    }
    if (!await_calm(run))
        return;
    run->record.started_ms = clock_now_ms();
    run->progress_due_ms = run->record.started_ms + 1000;

    int64_t end_ms = run->record.started_ms + run->options->duration_ms;
    do {
        ledger_next_phase(run->ledger);
        int64_t due_ms = clock_now_ms() + interval_ms;
        while (tick(run) && !run->interrupted &&
               clock_now_ms() < (due_ms < end_ms ? due_ms : end_ms))
            order_kills(run);
        if (!checkpoint(run))
            return;
        /* Checkpoints take a fifth of the run at most. */
        interval_ms = CHECKPOINT_INTERVAL_MS + 4 * (clock_now_ms() - due_ms);
    } while (!run->interrupted && clock_now_ms() < end_ms);

    run->ledger->finished = true;
    ledger_next_phase(run->ledger);
    await_calm(run);
}

static void prepare(struct run *run)
{
    const struct stress_options *options = run->options;

    signal(SIGCHLD, SIG_DFL); /* if it were ignored, a pid could be reused before it is killed */
    sigemptyset(&run->signals);
    sigaddset(&run->signals, SIGCHLD);
    sigaddset(&run->signals, SIGINT);
    sigaddset(&run->signals, SIGTERM);
    sigaddset(&run->signals, SIGHUP);
    sigaddset(&run->signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &run->signals, NULL);

    run->log_fd = memfd_create("log", MFD_CLOEXEC);
    if (run->log_fd < 0 || fcntl(run->log_fd, F_SETFL, O_APPEND) < 0) {
        fail_system(run, "make a log");
    } else if (options->socket != NULL) {
        hf_session *session = NULL;
        hf_status status = hf_connect(options->socket, "stress", &session);

        run->socket = options->socket;
        run->exit_code = status == HF_OK ? EXIT_OK : fail_call(NULL, status);
        hf_disconnect(session);
    } else if (stress_daemon_init(&run->daemon) &&
               stress_daemon_start(&run->daemon, options, run->log_fd)) {
        run->socket = run->daemon.socket;
    } else {
        fail_system(run, "start a daemon in /dev/shm or /tmp");
    }
}

static void end_workers(const struct run *run)
{
    for (uint32_t seat = 0; seat <= run->auditor; seat++) {
        if (run->pids[seat])
            kill(run->pids[seat], SIGKILL);
    }
    for (uint32_t seat = 0; seat <= run->auditor; seat++) {
        if (run->pids[seat])
            waitpid(run->pids[seat], NULL, 0);
    }
}

int stress_supervise(const struct stress_options *options)
{
    struct run run = {
        .options = options,
        .ledger = need(ledger_new(options->clients + 1)),
        .pids = need(calloc(options->clients + 1, sizeof(pid_t))),
        .auditor = options->clients,
        .random = options->seed,
    };

    prepare(&run);
    if (!run.exit_code) {
        printf("%" PRIu32 " clients, seed %" PRIu64 ", socket %s\n", options->clients,
               options->seed, quoted(run.socket));
        fflush(stdout);
        conduct(&run);
    }
    if (run.exit_code)
        report_log(run.log_fd);
    else
        report_success(&run.record, run.ledger);
    end_workers(&run);
    stress_daemon_deinit(&run.daemon);
    free(run.pids);
    return run.exit_code;
}
