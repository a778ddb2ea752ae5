/* Linked into the torture build of the holdfast tool, to give the workers of a stress run faults.
 */
#include "cli/stress/rounds.h"
#include "tests/support/wrap.h"
#include "tests/torture/faults.h"

#include <signal.h>
#include <unistd.h>

WRAP(void, worker_run, (struct worker * worker))
{
    faults_start(VICTIM_CLIENT, &worker->ledger->seats[worker->seat].doomed);
    real_worker_run(worker);
}

/* The library has no fault point in the work that a robust lock guards, where a death matters most.
 */
WRAP(void, worker_dwell, (struct worker * worker))
{
    if (worker->hold_count != 0 &&
        worker->holds[0].key / worker->ledger->family_size == FAMILY_ROBUST && one_in(worker, 64)) {
        worker->ledger->seats[worker->seat].doomed = true;
        (void)raise(SIGKILL);
    }
    real_worker_dwell(worker);
}

WRAP(void, ledger_next_phase, (struct ledger * ledger))
{
    real_ledger_next_phase(ledger);
    fault_board()->is_checkpoint = ledger->phase % 2;
    fault_board()->has_used_every_feature = ledger_total(ledger, TALLY_PERMITS) != 0 &&
                                            ledger_total(ledger, TALLY_POLLED) != 0 &&
                                            ledger_total(ledger, TALLY_NESTED) != 0;
}

WRAP(void, worker_audit, (struct worker * worker))
{
    static struct stress_options options;

    while (fault_board()->is_daemon_dying)
        usleep(1000);
    /* The audit checks more of a private daemon, and the test's has no other users either. */
    options = *worker->options;
    options.socket = NULL;
    worker->options = &options;
    real_worker_audit(worker);
}
