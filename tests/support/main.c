/* The main of every test program. Arguments select the tests whose file or name contains one. */
#include "tests/support/harness.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    TESTS_MAX = 1024
};

static struct entry {
    const TTest *test;
    int count;
} entries[TESTS_MAX];
static size_t entry_count;
static const char *running;

/* Shared with the tests' processes, which run one at a time. */
static struct tally {
    int finished;
    int skipped;
} * tally;

void test_register(const TTest *test, int count)
{
    if (entry_count == TESTS_MAX)
        abort();
    entries[entry_count++] = (struct entry){test, count};
}

/* Runs only after a test that has not failed. */
static void tear_down(void)
{
    daemons_verify();
    children_kill();
    sessions_close();
    daemons_stop();
    scratch_leave();
    tally->finished++;
}

void test_run(const char *name, void (*body)(int index), int index)
{
    running = name;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    scratch_enter(name);
    /* No test may reach the machine's own daemon. */
    setenv("HOLDFAST_SOCKET", scratch_path("no-daemon"), 1);
    body(index);
    tear_down();
}

void test_skip(const char *reason)
{
    printf("SKIP %s: %s\n", running, reason);
    (void)fflush(stdout);
    tear_down();
    tally->skipped++;
    _exit(0);
}

static bool is_selected(const TTest *test, char **words)
{
    for (char **word = words; *word != NULL; word++)
        if (strstr(test->name, *word) != NULL || strstr(test->file, *word) != NULL)
            return true;
    return words[0] == NULL;
}

static Suite *make_suite(const char *name, char **words)
{
    Suite *suite = suite_create(name);

    for (size_t i = 0; i < entry_count; i++) {
        if (!is_selected(entries[i].test, words))
            continue;
        TCase *tcase = tcase_create(entries[i].test->name);
        tcase_set_timeout(tcase, TEST_TIMEOUT_S);
        tcase_add_loop_test(tcase, entries[i].test, 0, entries[i].count);
        suite_add_tcase(suite, tcase);
    }
    return suite;
}

/* nohup and background jobs ignore signals, and the tests' children would inherit that. */
static void reset_signals(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int main(int argc, char **argv)
{
    (void)argc;
    reset_signals();
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED || !scratch_root_create() || !programs_locate()) {
        perror("cannot prepare the tests");
        return EXIT_FAILURE;
    }

    SRunner *runner = srunner_create(make_suite(argv[0], argv + 1));
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int passed = run - srunner_ntests_failed(runner);
    srunner_free(runner);
    scratch_root_remove();

    /* To check, a test that exits with status 0 half way has passed. */
    if (tally->finished < passed) {
        printf("%d tests exited before their end\n", passed - tally->finished);
        passed = tally->finished;
    }
    printf("%d passed, %d failed, %d skipped\n", passed - tally->skipped, run - passed,
           tally->skipped);
    return run > 0 && passed == run ? EXIT_SUCCESS : EXIT_FAILURE;
}
