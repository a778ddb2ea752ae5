/* Memory is read from the kernel, never from the library's own accounts. */
#include "bench/harness/memory.h"

#include "bench/harness/lockers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

double table_bytes(const struct bench_worker *worker)
{
    const char *slash = strrchr(worker->address, '/');
    int length = slash != NULL ? (int)(slash + 1 - worker->address) : 0;
    char path[PATH_MAX];
    struct stat facts;

    snprintf(path, sizeof path, "%.*stable", length, worker->address);
    if (stat(path, &facts))
        bench_fail("cannot see the table beside the daemon's socket: %s", strerror(errno));
    return (double)facts.st_blocks * 512;
}

/* smaps_rollup walks the page tables; the counters behind /proc/self/status lag. */
double private_bytes(void)
{
    static const char field[] = "Anonymous:";
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    char line[256];

    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            fclose(file);
            return strtod(line + strlen(field), NULL) * 1024;
        }
    }
    bench_fail("cannot read /proc/self/smaps_rollup; is /proc mounted?");
}

void loop_memory(const struct bench_worker *worker)
{
    double *figures = worker->arena->figures;
    hf_session *s = holdfast_open(worker);

    transact(&holdfast_locker, s, KEY_ID, 1, 1);
    bench_enter(worker, PHASE_MEASURING);

    double table = table_bytes(worker), heap = private_bytes();
    holdfast_begin(s);
    for (uint32_t n = 0; n < worker->job.keys; n++)
        holdfast_lock(s, holdfast_key(KEY_ID, n), LOCK_EXCLUSIVE);

    double shared = table_bytes(worker) - table;
    figures[FIGURE_PER_LOCK] = (shared + private_bytes() - heap) / worker->job.keys;
    figures[FIGURE_SHARED_PER_LOCK] = shared / worker->job.keys;
    holdfast_commit(s);
    figures[FIGURE_LEFT] = table_bytes(worker) - table + private_bytes() - heap;
    figures[FIGURE_IDLE_TABLE] = table;

    bench_enter(worker, PHASE_LEAVING);
    hf_disconnect(s);
}
