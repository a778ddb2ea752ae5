/*
 * Further rounds for the torture test's workers, which show a snapshot that is not of one moment.
 *
 * Writers take an id, queue for one lock, and enter the id in a list while they hold it. So the
 * list is in the order of finishing, and a snapshot must show a first part of it as finished and
 * the rest as running. Readers stall inside hf_snapshot_take, so that several writers finish
 * meanwhile.
 */
#include "cli/stress/ids.h"
#include "tests/support/wrap.h"
#include "tests/torture/faults.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LIST_SIZE = 256,
    ENTRIES_CHECKED = 32,
    ACCESSES_IN_A_SNAPSHOT = 64, /* about */
};

static struct finishers {
    _Atomic uint64_t count;
    _Atomic hf_xid ids[LIST_SIZE]; /* the latest */
} * finishers;

__attribute__((constructor)) static void share_the_list(void)
{
    finishers =
        mmap(NULL, sizeof *finishers, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (finishers == MAP_FAILED)
        abort();
}

static void round_writer(struct worker *worker)
{
    worker_begin(worker);
    hf_xid xid = worker_assign_xid(worker);
    MUST(worker, hf_lock, worker->session, hf_name("finishers"), HF_EXCLUSIVE, 0, HF_FOREVER);
    finishers->ids[finishers->count % LIST_SIZE] = xid;
    finishers->count++;
    sched_yield(); /* lets a queue form */
    worker_end(worker, !one_in(worker, 8));
}

static void round_reader(struct worker *worker)
{
    uint64_t first = finishers->count;
    hf_xid ids[ENTRIES_CHECKED], running = 0;
    hf_snapshot *snapshot = NULL;
    size_t count = 0;

    first -= first != 0; /* the last one may still have the lock */
    faults_stall_after(1 + worker_random(worker, ACCESSES_IN_A_SNAPSHOT));
    MUST(worker, hf_snapshot_take, worker->session, &snapshot);
    for (; count < ENTRIES_CHECKED && first + count < finishers->count; count++)
        ids[count] = finishers->ids[(first + count) % LIST_SIZE];
    if (finishers->count - first >= LIST_SIZE)
        count = 0; /* they were overwritten meanwhile */

    for (size_t i = 0; i < count; i++) {
        if (hf_snapshot_running(snapshot, ids[i]))
            running = ids[i];
        else if (running != 0)
            worker_complain(worker,
                            "a snapshot shows id %" PRIu64 " as finished, but not id %" PRIu64
                            ", which finished before it",
                            ids[i], running);
    }
    hf_snapshot_release(snapshot);
}

WRAP(void, round_chain, (struct worker * worker))
{
    if (one_in(worker, 2))
        real_round_chain(worker);
    else if (one_in(worker, 3))
        round_reader(worker);
    else
        round_writer(worker);
}
