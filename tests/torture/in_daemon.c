/* Linked into the torture build of holdfastd, which has faults from its start. */
#include "tests/torture/faults.h"

#include <stddef.h>

__attribute__((constructor)) static void start(void)
{
    faults_start(VICTIM_DAEMON, NULL);
}
