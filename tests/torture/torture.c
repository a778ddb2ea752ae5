/*
 * Stress runs in which the workers and the daemon die and stall at accesses to the table, many at a
 * time. The stress ledger checks the exclusion of locks and permits, nesting, marks, snapshots and
 * commit order, and each checkpoint the table's invariants. $TORTURE_SECONDS sets the length of
 * each run.
 */
#include "tests/support/stress.h"
#include "tests/torture/faults.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* While the daemon is down, it is the clients that take latches over and repair buckets. */
    LONGEST_OUTAGE_MS = 20,
    ENOUGH_FAULTS = 2, /* of each kind and victim, before the run may end */
};

static const char *const settings[][4] = {
    {"claim_timeout=5ms", "max_overtakes=2", "relext_slots=2", "xid_history=2000"},
    {"max_overtakes=0", "fast_path=off", "relext_slots=1", "deadlock_timeout=1ms"},
};

static struct fault_board *board_create(void)
{
    const char *path = scratch_path("board");

    file_write(path, "");
    REQUIRE(truncate(path, sizeof(struct fault_board)) == 0);
    setenv(FAULT_BOARD_VARIABLE, path, 1);
    struct fault_board *board = fault_board();
    (void)snprintf(board->log_path, sizeof board->log_path, "%s", scratch_path("faults.log"));
    return board;
}

/* Starts the daemon again if it has killed itself. Any other end is a failure. */
static void revive(struct daemon *daemon, struct fault_board *board)
{
    static int outage_ms;

    if (!child_has_ended(daemon->pid))
        return;
    int status = daemon_wait(daemon);
    if (status != 128 + SIGKILL || !board->is_daemon_dying)
        FAIL("holdfastd ended with status %d", status);
    outage_ms = (outage_ms + 7) % LONGEST_OUTAGE_MS;
    poll(NULL, 0, outage_ms);
    board->is_daemon_dying = false;
    daemon_spawn(daemon);
}

static bool has_had_every_fault(const struct fault_board *board)
{
    for (enum victim victim = 0; victim < VICTIM_COUNT; victim++)
        for (enum site_kind kind = 0; kind < SITE_KIND_COUNT; kind++)
            if (board->deaths[victim][kind] < ENOUGH_FAULTS ||
                board->stalls[victim][kind] < ENOUGH_FAULTS)
                return false;
    return true;
}

static void print_faults(const struct fault_board *board, enum victim victim, const char *who)
{
    printf("%-7s %6" PRIu64 " deaths and %6" PRIu64 " stalls in recovery, %6" PRIu64
           " and %6" PRIu64 " elsewhere\n",
           who, board->deaths[victim][SITE_RECOVERY], board->stalls[victim][SITE_RECOVERY],
           board->deaths[victim][SITE_ORDINARY], board->stalls[victim][SITE_ORDINARY]);
    (void)fflush(stdout);
}

TEST_LOOP(the_promises_hold_among_deaths_and_stalls_at_any_access, COUNT_OF(settings))
{
    const char *seconds = getenv("TORTURE_SECONDS");
    struct fault_board *board = board_create();
    struct daemon *daemon = daemon_new();

    daemon->argv[0] = build_path("tests/torture/holdfastd");
    daemon_add_args(daemon, ARGS("--set", "max_sessions=300"));
    for (size_t i = 0; i < COUNT_OF(settings[_i]); i++)
        daemon_add_args(daemon, ARGS("--set", settings[_i][i]));
    board->is_checkpoint = true;
    daemon_launch(daemon);

    /* --kill tells the checks that workers may die. */
    struct program *run =
        program_start(ARGS(build_path("tests/torture/holdfast"), "stress", "--clients=24",
                           "--duration=100h", "--kill=60", "--socket", daemon->socket));
    int64_t end_ms = clock_now_ms() + 1000 * (seconds != NULL ? strtol(seconds, NULL, 10) : 4);
    for (bool is_ending = false; !child_has_ended(run->pid); poll(NULL, 0, 1)) {
        revive(daemon, board);
        if (is_ending || clock_now_ms() < end_ms)
            continue;
        is_ending = (has_had_every_fault(board) && board->has_used_every_feature) ||
                    clock_now_ms() > end_ms + 2 * (int64_t)WAIT_LIMIT_MS;
        if (is_ending)
            REQUIRE(kill(run->pid, SIGINT) == 0);
    }

    board->is_checkpoint = true;
    while (board->is_daemon_dying) {
        revive(daemon, board);
        poll(NULL, 0, 1);
    }
    print_faults(board, VICTIM_CLIENT, "clients");
    print_faults(board, VICTIM_DAEMON, "daemon");
    stress_assert_clean(program_finish(run));
    stress_assert_every_feature(run);
    if (!has_had_every_fault(board))
        FAIL("some kind of fault never came; do recovery_words in faults.c still fit the code?");
    printf("%s", strstr(run->out, "\ngrants") + 1);
    (void)fflush(stdout);
    WAIT_UNTIL(daemon_answers(daemon->socket));
}

/* The instrumented library has the name of each function and file that has a fault point. */
TEST_LOOP(every_name_that_attracts_faults_is_still_in_the_code, 2)
{
    for (const char *const *word = _i == 0 ? recovery_words : delicate_words; *word != NULL;
         word++) {
        if (RUN("grep", "-qF", *word, build_path("tests/torture/.libs/libshm.a"))->status != 0)
            FAIL("nothing in shm/ is called \"%s\" any longer; see faults.c", *word);
    }
}
