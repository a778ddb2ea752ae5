/* The benchmarks run, check what they claim to, and clean up. Nothing here judges a speed. */
#include "tests/support/harness.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>

#define SUITE(...) RUN(build_path("bench/holdfast-bench"), __VA_ARGS__)

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(scratch_path(pattern), 0, NULL, &found) ? 0 : found.gl_pathc;

    globfree(&found);
    return count;
}

TEST(every_figure_is_measured)
{
    static const char *const titles[] = {"  holdfast  ",     "  robust process-shared mutex",
                                         "  flock(2)",       "  holdfast over the mutex",
                                         "  after it",       "  before one of 10,000",
                                         "  70 partitions",  "  after over before",
                                         "  140 partitions", "  shared and private",
                                         "  shared alone"};

    setenv("TMPDIR", scratch_dir(), true);
    struct program *bench = TOOL("bench", "--duration", "20ms");
    ck_assert_msg(bench->status == 0, "%s", bench->err);
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        const char *line = strstr(bench->out, titles[i]);

        ck_assert_msg(line != NULL && strtod(line + strlen(titles[i]), NULL) > 0, "%s in %s",
                      titles[i], bench->out);
    }
    ck_assert_uint_eq(count_files("holdfast-bench.*"), 0);
}

TEST(small_daemon)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    struct program *bench = TOOL("bench", "--socket", daemon->socket, "--duration", "20ms");

    ck_assert_int_eq(bench->status, 71);
    ASSERT_CONTAINS(bench->err, "max_locks");
    ck_assert_str_eq(bench->out, "");
}

TEST(bad_arguments)
{
    ck_assert_int_eq(TOOL("bench", "--duration", "0")->status, 64);
    ck_assert_int_eq(TOOL("bench", "--socket", scratch_path("nothing"))->status, 66);
    ASSERT_CONTAINS(SUITE("--peers", "holdfast,oracle")->err, "unknown or repeated peer");
    ASSERT_CONTAINS(SUITE("ids", "idz")->err, "no workload matches \"idz\"");
    ASSERT_CONTAINS(SUITE("--time", "nan")->err, "expected a number");
}

TEST(interruption)
{
    setenv("TMPDIR", scratch_dir(), true);
    struct program *bench = program_start(ARGS("holdfast", "bench", "--duration", "10m"));

    WAIT_UNTIL(count_files("holdfast-bench.*/socket") == 1);
    kill(bench->pid, SIGTERM);
    ck_assert_int_eq(program_finish(bench)->status, 128 + SIGTERM);
    ck_assert_uint_eq(count_files("holdfast-bench.*"), 0);
}

/* Each process is inside a guard for many time slices, so they overlap even on one processor. */
TEST(overlap_is_caught)
{
    struct program *suite = SUITE("-p", "unlocked", "-r", "1", "-n", "30000", "crowd-8");

    ck_assert_int_eq(suite->status, 1);
    ASSERT_CONTAINS(suite->err, "crowd-8 on unlocked: conflicting locks were held at once");
}

/* They check their own results too: the number of victims, the marks, and the table by verify. */
TEST(every_row_at_scale_has_both_figures)
{
    const char *results = scratch_path("results"), *page = scratch_path("performance.md");
    const char *others = "<!-- results begin -->\nkept\n<!-- results end -->\n";
    struct program *suite = SUITE("-r", "1", "-n", "8", "-t", "0.001", "-o", results, "scale-*");
    size_t rows = 0;

    ck_assert_msg(suite->status == 0, "%s", suite->err);
    for (const char *at = suite->out; (at = strstr(at, "| 8 ")) != NULL; at++)
        rows++;
    ck_assert_uint_eq(rows, 2 * 23);

    file_write(page, scratch_printf("%s<!-- scale begin -->\nstale\n<!-- scale end -->\n", others));
    ck_assert_int_eq(RUN(source_path("bench/publish.sh"), results, scratch_dir())->status, 0);
    ck_assert_str_eq(
        file_read(page),
        scratch_printf("%s<!-- scale begin -->\n%s<!-- scale end -->\n", others, suite->out));
}

TEST(every_row_of_sessions_and_semaphores_is_measured_and_published_alone)
{
    const char *results = scratch_path("results"), *page = scratch_path("performance.md");
    struct program *suite = SUITE("-r", "1", "-n", "100", "-t", "0.02", "-o", results, "tasks-*");
    size_t rows = 0;

    ck_assert_msg(suite->status == 0, "%s", suite->err);
    for (const char *at = suite->out; (at = strstr(at, "\n| ")) != NULL; at++)
        rows += at[3] != '*';
    ck_assert_uint_eq(rows, 1 + 22);

    file_write(page, "<!-- tasks begin -->\nstale\n<!-- tasks end -->\n");
    ck_assert_int_eq(RUN(source_path("bench/publish.sh"), results, scratch_dir())->status, 0);
    ck_assert_str_eq(file_read(page),
                     scratch_printf("<!-- tasks begin -->\n%s<!-- tasks end -->\n", suite->out));
}

/* Reads the next cell of a table's line as a time, in nanoseconds. */
static double next_time_ns(const char **at)
{
    char *end;

    *at = strchr(*at, '|') + 1;

    double value = strtod(*at + strspn(*at, " *"), &end);

    return strncmp(end, " ns", 3) == 0   ? value
           : strncmp(end, " ms", 3) == 0 ? value * 1e6
                                         : value * 1e3;
}

TEST(a_ratio_agrees_with_the_figures_beside_it)
{
    struct program *suite = SUITE("-p", "holdfast,flock", "-r", "4", "-n", "2", "command");
    const char *at = strstr(suite->out, "of true(1)");

    REQUIRE(at != NULL);
    at = strchr(at, '|') + 1;

    double ratio = strtod(at, NULL);
    double ours = next_time_ns(&at);
    double theirs = next_time_ns(&at);

    /* Each is rounded to three digits, and the ratio to three decimals at most. */
    ck_assert_double_eq_tol(ratio, theirs / ours, 0.02 * ratio + 0.001);
}

TEST(a_server_is_paced_by_the_mutex_or_by_a_given_rate)
{
    const char *results = scratch_path("results"), *page = scratch_path("performance.md");
    struct program *suite = SUITE("-p", "holdfast", "server-100");

    ck_assert_int_eq(suite->status, 2);
    ASSERT_CONTAINS(suite->err, "takes its rate from the peer mutex: add that, or give --rate");

    suite =
        SUITE("-p", "mutex", "-r", "1", "-t", "0.02", "-R", "4000", "-o", results, "server-100");
    ck_assert_msg(suite->status == 0, "%s", suite->err);
    ASSERT_CONTAINS(suite->out, "how busy that keeps the machine");
    ASSERT_CONTAINS(suite->out, "p99 wait, in the worst round");
    ASSERT_CONTAINS(suite->out, "longest wait");
    ASSERT_CONTAINS(file_read(scratch_path("results/plots/load.dat")), "\n4 ");

    file_write(page, "<!-- results begin -->\n<!-- results end -->\n");
    ck_assert_int_eq(RUN(source_path("bench/publish.sh"), results, scratch_dir())->status, 0);
    ASSERT_CONTAINS(file_read(scratch_path("plots/load.svg")), "longest");
}

TEST(every_loop)
{
    const char *results = scratch_path("results"), *page = scratch_path("performance.md");
    struct program *suite =
        SUITE("-p", "holdfast,no-fast-path,flock,mutex", "-r", "1", "-n", "20", "-o", results,
              "ids", "names", "held", "new-keys", "*-10", "*-100", "*spike*", "partitions-70",
              "one-*", "mix", "extension-64", "crowd-8", "io-100", "kill", "deadlock", "connect",
              "command", "old-snapshot", "crossover");

    ck_assert_msg(suite->status == 0, "%s", suite->err);
    ASSERT_CONTAINS(suite->out, "a closed cycle until its victim is told");
    ASSERT_CONTAINS(suite->out, "their longest wait");

    file_write(page, "above\n<!-- results begin -->\nstale\n<!-- results end -->\nbelow\n");
    ck_assert_int_eq(RUN(source_path("bench/publish.sh"), results, scratch_dir())->status, 0);
    ck_assert_str_eq(
        file_read(page),
        scratch_printf("above\n<!-- results begin -->\n%s<!-- results end -->\nbelow\n",
                       file_read(scratch_path("results/results.md"))));
    ASSERT_CONTAINS(file_read(page), suite->out);
    ASSERT_CONTAINS(file_read(scratch_path("plots/uncontended.svg")), "flock");
    ASSERT_CONTAINS(file_read(scratch_path("plots/throughput.svg")), "robust mutex");
}
