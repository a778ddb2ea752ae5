/*
 * Chooses where to die or stall. A choice made evenly among all accesses would nearly always fall
 * in a spin or a scan. So each site in the source gets its turn equally often, however seldom it
 * runs, and a site of recovery code far more often. When a thread passes a site whose turn has
 * come, it counts down a random number of further accesses, and the fault comes at the last of
 * them.
 */
#include "tests/torture/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    ACCESSES_PER_TICK = 1024,
    READ_PERIOD_FACTOR = 8, /* a death leaves nothing new behind until the next write */
    DELICATE_PERIOD = 100,
    LONGEST_COUNTDOWN_BITS = 5,
    /* Longer than a release waits for a latch, and than the test's claim_timeout. */
    LONG_STALL_US = 15000,
    SHORT_STALL_US = 300,
};

/* The mean number of ticks between two turns of a site. */
static const uint32_t periods[VICTIM_COUNT][SITE_KIND_COUNT] = {
    [VICTIM_CLIENT] = {[SITE_ORDINARY] = 40000, [SITE_RECOVERY] = 8},
    [VICTIM_DAEMON] = {[SITE_ORDINARY] = 30000, [SITE_RECOVERY] = 2000},
};

/* One fault in this many is a death. The daemon must live long enough to get some work done. */
static const uint32_t faults_per_death[VICTIM_COUNT] = {[VICTIM_CLIENT] = 2, [VICTIM_DAEMON] = 8};

/*
 * A write is a site of recovery if its file or its function has one of these in its name. A read is
 * not, since most of those only find that there is nothing to recover.
 */
const char *const recovery_words[] = {
    "repair",        "take_over",   "recheck",    "reap",        "recover", "derive",
    "drop_canceled", "finish_move", "clean_list", "gap_rebuild", NULL};

/*
 * Other writes that get their turn often. A death after them leaves a latch, a hold that is half
 * moved, children that are half passed on, or a semaphore whose first record is half replaced.
 */
const char *const delicate_words[] = {"try_take", "/move.c", "nest_pass_children", "replace_first",
                                      NULL};

static struct fault_board *board;
static bool is_started;
static enum victim own_role;
static _Atomic uint32_t *own_doom;

static _Thread_local struct {
    uint64_t random;
    uint32_t accesses;
    uint32_t countdown;
    uint32_t until_stall;
    const struct site *cause;
} thread;

struct fault_board *fault_board(void)
{
    if (board == NULL) {
        const char *path = getenv(FAULT_BOARD_VARIABLE);
        int fd = path != NULL ? open(path, O_RDWR | O_CLOEXEC) : -1;

        board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (board == MAP_FAILED)
            abort();
        close(fd);
    }
    return board;
}

void faults_start(enum victim victim, _Atomic uint32_t *doomed)
{
    fault_board();
    own_role = victim;
    own_doom = doomed;
    is_started = true;
}

void faults_stall_after(uint32_t accesses)
{
    thread.until_stall = accesses;
}

static uint32_t random_below(uint32_t bound)
{
    if (thread.random == 0)
        thread.random = ((uint64_t)gettid() << 32 | board->clock) * UINT64_C(0x9e3779b97f4a7c15);
    thread.random = thread.random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (uint32_t)((thread.random >> 32) * bound >> 32);
}

static bool is_named(const struct site *site, const char *const *words)
{
    const char *file = strrchr(site->file, '/'); /* the folders above may have any name */

    for (; *words != NULL; words++)
        if (strstr(site->function, *words) != NULL || strstr(file, *words) != NULL)
            return true;
    return false;
}

static void identify(struct site *site)
{
    uint32_t hash = (uint32_t)site->line;

    site->kind = site->is_write && is_named(site, recovery_words) ? SITE_RECOVERY : SITE_ORDINARY;
    if (own_role == VICTIM_CLIENT && site->is_write && is_named(site, delicate_words))
        site->period = DELICATE_PERIOD;
    else
        site->period = periods[own_role][site->kind] * (site->is_write ? 1 : READ_PERIOD_FACTOR);
    for (const char *letter = site->function; *letter != '\0'; letter++)
        hash = (hash ^ (unsigned char)*letter) * 16777619;
    site->number = 1 + hash % (SITES_MAX - 1);
}

static void log_fault(const char *what, const struct site *site)
{
    int fd = open(board->log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    dprintf(fd, "%s %d %s in %s, line %d, after %s\n",
            own_role == VICTIM_DAEMON ? "daemon" : "client", getpid(), what, site->function,
            site->line, thread.cause->function);
    close(fd);
}

/*
 * The daemon must not die during a checkpoint, whose check of the table it makes. It announces its
 * death before it looks for a checkpoint, and a checkpoint looks for that announcement after its
 * own.
 */
static void die(const struct site *site)
{
    if (own_role == VICTIM_DAEMON && atomic_exchange(&board->is_daemon_dying, true))
        return;
    if (own_role == VICTIM_DAEMON && board->is_checkpoint) {
        board->is_daemon_dying = false;
        return;
    }
    if (own_doom != NULL)
        *own_doom = true;
    board->deaths[own_role][thread.cause->kind]++;
    log_fault("dies", site);
    kill(getpid(), SIGKILL);
}

static void sleep_us(long length_us)
{
    struct timespec rest = {.tv_nsec = length_us * 1000};

    while (nanosleep(&rest, &rest) != 0 && errno == EINTR)
        continue;
}

static void stall(const struct site *site)
{
    long length_us = random_below(32) == 0 ? LONG_STALL_US : 1 + random_below(SHORT_STALL_US);

    board->stalls[own_role][thread.cause->kind]++;
    log_fault(length_us == LONG_STALL_US ? "stalls long" : "stalls", site);
    sleep_us(length_us);
}

static bool takes_turn(const struct site *site)
{
    _Atomic uint64_t *due = &board->due[own_role][site->number];
    uint64_t now = board->clock, seen = *due;

    if (now < seen)
        return false;
    *due = now + 1 + random_below(2 * site->period);
    /* If every site's first pass were its turn, the run would begin with hundreds of deaths. */
    return seen != 0;
}

static void pass(struct site *site)
{
    if (thread.until_stall != 0 && --thread.until_stall == 0)
        sleep_us(1 + random_below(SHORT_STALL_US));
    if (++thread.accesses % ACCESSES_PER_TICK == 0)
        board->clock++;
    if (site->number == 0)
        identify(site);
    if (thread.countdown == 0 && takes_turn(site)) {
        thread.countdown = 1 + random_below(1U << random_below(LONGEST_COUNTDOWN_BITS + 1));
        thread.cause = site;
    }
    if (thread.countdown == 0 || --thread.countdown != 0 || board->is_checkpoint)
        return;
    if (random_below(faults_per_death[own_role]) == 0)
        die(site);
    else
        stall(site);
}

void fault_point(struct site *site)
{
    int saved = errno;

    if (is_started)
        pass(site);
    errno = saved;
}
