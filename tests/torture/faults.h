/* Deaths and stalls at the fault points of the torture build, and what the test shares with them.
 */
#ifndef TESTS_TORTURE_FAULTS_H
#define TESTS_TORTURE_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Names a file that holds a struct fault_board. */
#define FAULT_BOARD_VARIABLE "TEST_FAULT_BOARD"

enum {
    SITES_MAX = 1 << 14
};

enum victim {
    VICTIM_CLIENT,
    VICTIM_DAEMON,
    VICTIM_COUNT,
};

/* Recovery is the work after another's death or stall: repairs, takeovers and reaping. */
enum site_kind {
    SITE_ORDINARY,
    SITE_RECOVERY,
    SITE_KIND_COUNT,
};

/* One atomic operation in the source. */
struct site {
    const char *file, *function;
    int line;
    bool is_write;
    _Atomic uint32_t number; /* a hash of its place, never 0 once it has been passed */
    _Atomic uint32_t kind;
    _Atomic uint32_t period; /* the mean number of ticks between two of its turns */
};

struct fault_board {
    /* The clock counts fault points, so a loaded machine sees as many faults for the same work. */
    _Alignas(64) _Atomic uint64_t clock;
    _Alignas(64) atomic_bool is_checkpoint; /* no fault begins meanwhile */
    atomic_bool is_daemon_dying;            /* until the test has waited for it */
    atomic_bool has_used_every_feature;     /* as of the latest checkpoint */
    char log_path[256];                     /* of a file with a line for each fault */
    _Atomic uint64_t deaths[VICTIM_COUNT][SITE_KIND_COUNT];
    _Atomic uint64_t stalls[VICTIM_COUNT][SITE_KIND_COUNT];
    _Atomic uint64_t due[VICTIM_COUNT][SITES_MAX]; /* when each site may next set off a fault */
};

/* The names of the code that gets most faults. Each list ends with NULL. */
extern const char *const recovery_words[], *const delicate_words[];

#pragma GCC visibility push(default)

/* The board that the environment names. Aborts if there is none. */
struct fault_board *fault_board(void);

/* From now on, the process has faults. A client sets *doomed just before it dies. */
void faults_start(enum victim victim, _Atomic uint32_t *doomed);

/* Makes the thread stall at that many accesses from now, whatever their sites. */
void faults_stall_after(uint32_t accesses);

#pragma GCC visibility pop

void fault_point(struct site *site);

#endif
