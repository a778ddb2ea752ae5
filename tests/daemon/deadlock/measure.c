/*
 * Measures how soon a victim is told, and the detector's share of a core, beside a crowd of other
 * waiters. `make bench-deadlock` runs it as the command of a private daemon.
 */
#include <holdfast.h>

#include <err.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    CROWD = 2000,
    CYCLES = 200,
    STACK_BYTES = 256 * 1024,
    PAIR_SPACE = 1, /* of keys; the crowd's are in space 0 */
};

struct waiter {
    hf_session *session;
    hf_key key;
    hf_mode mode;
    pthread_t thread;
};

static hf_session *observer;
static atomic_bool churning;
static hf_key churned;

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void pause_us(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static hf_session *session_holding(hf_key key)
{
    hf_session *s = NULL;

    if (hf_connect(NULL, NULL, &s) != HF_OK || hf_lock(s, key, HF_ACCESS_EXCLUSIVE, 0, 0) != HF_OK)
        errx(1, "%s", hf_errmsg(s));
    return s;
}

static void start_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(thread, &attributes, run, arg) != 0)
        errx(1, "cannot start a thread");
    pthread_attr_destroy(&attributes);
}

static void *wait_and_leave(void *arg)
{
    struct waiter *waiter = arg;

    if (hf_lock(waiter->session, waiter->key, waiter->mode, 0, HF_FOREVER) != HF_OK)
        errx(1, "%s", hf_errmsg(waiter->session));
    hf_disconnect(waiter->session);
    return NULL;
}

static void start_waiter(struct waiter *waiter, hf_key held, hf_key wanted, hf_mode mode)
{
    *waiter = (struct waiter){.session = session_holding(held), .key = wanted, .mode = mode};

    uint64_t id = hf_session_id(waiter->session);
    size_t blockers = 0;

    start_thread(&waiter->thread, wait_and_leave, waiter);
    while (hf_blockers(observer, id, NULL, 0, &blockers) == HF_OK && blockers == 0)
        pause_us(50);
}

/* Begins a new wait every millisecond, so that the detector always has a reason to scan. */
static void *churn(void *arg)
{
    while (churning)
        if (hf_lock(arg, churned, HF_SHARE, 0, 1) != HF_TIMEOUT)
            errx(1, "the churning session did not time out");
    return NULL;
}

static double time_to_victim_ms(hf_session *closer, uint64_t cycle)
{
    hf_key closers = hf_id_in(PAIR_SPACE, 2 * cycle + 2);
    hf_key others = hf_id_in(PAIR_SPACE, 2 * cycle + 3);
    struct waiter other;

    if (hf_lock(closer, closers, HF_EXCLUSIVE, 0, 0) != HF_OK)
        errx(1, "%s", hf_errmsg(closer));
    start_waiter(&other, others, closers, HF_EXCLUSIVE);
    /* Close the cycle at every phase of the detector's rhythm. */
    pause_us((long)(cycle * 3701 % 10000));

    double start_ms = now_ms();
    hf_status status = hf_lock(closer, others, HF_EXCLUSIVE, 0, HF_FOREVER);
    double taken_ms = now_ms() - start_ms;

    if (status != HF_DEADLOCK || hf_unlock(closer, closers, HF_EXCLUSIVE, 0) != HF_OK)
        errx(1, "the closer was not the victim");
    pthread_join(other.thread, NULL);
    return taken_ms;
}

static void read_line(const char *directory, const char *name, char *line, int size)
{
    char path[128];

    snprintf(path, sizeof(path), "%s/%s", directory, name);

    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, size, file))
        err(1, "%s", path);
    fclose(file);
}

static double detector_cpu_ms(void)
{
    char line[128];
    glob_t tasks;

    snprintf(line, sizeof(line), "/proc/%d/task/*", getppid());
    if (glob(line, 0, NULL, &tasks) != 0)
        errx(1, "cannot list %s", line);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        read_line(tasks.gl_pathv[i], "comm", line, sizeof(line));
        if (strcmp(line, "detector\n") == 0) {
            read_line(tasks.gl_pathv[i], "schedstat", line, sizeof(line));
            globfree(&tasks);
            return strtod(line, NULL) / 1e6;
        }
    }
    errx(1, "run this as the command of holdfastd --private");
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return (a > b) - (a < b);
}

static void measure(const char *name, unsigned count, bool chained, hf_key joined)
{
    static struct waiter crowd[CROWD];
    hf_session *root = session_holding(hf_id(0));
    hf_session *closer = session_holding(hf_id_in(PAIR_SPACE, 0));
    hf_session *churner = session_holding(hf_id_in(PAIR_SPACE, 1));
    double times_ms[CYCLES];
    pthread_t churn_thread;

    for (unsigned i = 0; i < count; i++)
        start_waiter(&crowd[i], hf_id(i + 1), hf_id(chained ? i : 0), (hf_mode)(1 + i % 8));
    churned = joined;
    churning = true;
    start_thread(&churn_thread, churn, churner);

    double start_ms = now_ms();
    double start_cpu_ms = detector_cpu_ms();

    for (unsigned i = 0; i < CYCLES; i++)
        times_ms[i] = time_to_victim_ms(closer, i);

    double share = (detector_cpu_ms() - start_cpu_ms) / (now_ms() - start_ms);

    qsort(times_ms, CYCLES, sizeof(times_ms[0]), compare_times);
    printf("%-40s %9.1f %9.1f %9.1f %11.1f%%\n", name, times_ms[CYCLES / 2],
           times_ms[CYCLES * 99 / 100 - 1], times_ms[CYCLES - 1], 100 * share);

    churning = false;
    pthread_join(churn_thread, NULL);
    hf_disconnect(churner);
    hf_disconnect(closer);
    hf_disconnect(root);
    for (unsigned i = 0; i < count; i++)
        pthread_join(crowd[i].thread, NULL);
}

int main(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    observer = session_holding(hf_name("observer"));
    printf("%-40s %9s %9s %9s %12s\n", "other waiters", "median ms", "p99 ms", "worst ms",
           "of a core");
    measure("none", 0, false, hf_id(0));
    measure("2,000 on one key, which new waits join", CROWD, false, hf_id(0));
    measure("2,000 in a chain, new waits elsewhere", CROWD, true, hf_id_in(PAIR_SPACE, 0));
    measure("2,000 in a chain, which new waits join", CROWD, true, hf_id(CROWD));
    hf_disconnect(observer);
    return 0;
}
