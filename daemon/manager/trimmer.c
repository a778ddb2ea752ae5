#include "daemon/manager/trimmer.h"

#include "daemon/base/thread.h"
#include "shm/core/futex.h"
#include "shm/recovery/stray.h"
#include "shm/recovery/trim.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define ROUND_NS SECOND_NS

/* Between two pieces of an id window. A session that waits for an id looks every millisecond. */
#define PIECE_PAUSE_NS (5 * MILLISECOND_NS)

enum {
    PIECES_PER_ROUND = 100,
    STRAY_BYTES = 1 << 20, /* so much unexplained growth of the file is worth a search */
};

struct trimmer {
    const struct agent *agent;
    int table_fd;
    pthread_t thread;
    _Atomic uint32_t stop; /* futex word */
    /* The least that the file has taken beyond its chunks in use, since the last search. */
    int64_t other_bytes;
    struct strays strays;
};

static int64_t file_bytes(const struct trimmer *trimmer)
{
    struct stat file;

    return fstat(trimmer->table_fd, &file) == 0 ? file.st_blocks * 512 : 0;
}

/* Returns false if the thread is to stop. */
static bool pause_for(struct trimmer *trimmer, int64_t duration_ns)
{
    int64_t until_ns = clock_now_ns() + duration_ns;

    while (GET(trimmer->stop) == 0 && futex_wait(&trimmer->stop, 0, until_ns) != -ETIMEDOUT)
        continue;
    return GET(trimmer->stop) == 0;
}

static void trim_other_regions(struct trimmer *trimmer)
{
    for (int pieces = 0; pieces < PIECES_PER_ROUND; pieces++)
        if (!strays_give_back(&trimmer->strays, trimmer->agent->table, trimmer->table_fd) ||
            !pause_for(trimmer, PIECE_PAUSE_NS))
            return;
}

/*
 * Searching the whole file for stray pages takes milliseconds, so it is done only when the file has
 * grown by more than the chunks in use explain. It is repeated for as long as it finds any, since
 * the process that fills them may still be at it.
 */
static void trim(struct trimmer *trimmer)
{
    const struct agent *agent = trimmer->agent;
    const struct table *table = agent->table;
    int64_t chunks = trim_warm(agent, &table->record_pool) + trim_warm(agent, &table->name_pool);
    int64_t bytes = file_bytes(trimmer);
    int64_t other_bytes = bytes - chunks * CHUNK_SIZE;

    if (other_bytes > trimmer->other_bytes + STRAY_BYTES) {
        trim_strays(agent, &table->record_pool);
        trim_strays(agent, &table->name_pool);
        trim_other_regions(trimmer);
        if (file_bytes(trimmer) >= bytes)
            trimmer->other_bytes = other_bytes;
    } else if (other_bytes < trimmer->other_bytes) {
        trimmer->other_bytes = other_bytes;
    }
}

static void run(void *arg)
{
    struct trimmer *trimmer = arg;

    while (pause_for(trimmer, ROUND_NS) && !table_is_retired(trimmer->agent->table)) {
        trim_enable_warm(trimmer->agent);
        trim(trimmer);
    }
}

int trimmer_start(struct trimmer **out, const struct agent *agent, int table_fd)
{
    struct trimmer *trimmer = malloc(sizeof *trimmer);
    int error;

    if (trimmer == NULL)
        return -ENOMEM;
    *trimmer = (struct trimmer){
        .agent = agent, .table_fd = table_fd, .other_bytes = (int64_t)agent->table->dense_size};
    trim_recover(agent->table);
    trim_enable_warm(agent);
    error = thread_start(&trimmer->thread, "hf-trimmer", run, trimmer);
    if (error < 0) {
        free(trimmer);
        return error;
    }
    *out = trimmer;
    return 0;
}

void trimmer_stop(struct trimmer *trimmer)
{
    if (trimmer == NULL)
        return;
    SET(trimmer->stop, 1);
    futex_wake(&trimmer->stop);
    pthread_join(trimmer->thread, NULL);
    /* The next daemon may be of release 0.1, which would leave cached chunks unused for good. */
    if (!table_is_retired(trimmer->agent->table))
        trim_forget_warm(trimmer->agent->table);
    free(trimmer);
}
