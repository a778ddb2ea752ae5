/* Linked into a copy of holdfast-etcd, to break the one promise that $SEEDED_BUG names. */
#include "common/clock.h"
#include "shm/cluster/tenure.h"
#include "tests/support/wrap.h"

#include <stdlib.h>
#include <string.h>

static bool is_seeded(const char *bug)
{
    const char *seeded = getenv("SEEDED_BUG");

    return seeded != NULL && strcmp(seeded, bug) == 0;
}

/* The key is given to another host while a session here still holds it. */
WRAP(bool, tenure_use, (const struct agent *agent, uint32_t tenure, struct key_use *out))
{
    bool is_known = real_tenure_use(agent, tenure, out);

    if (is_seeded("early-grant"))
        *out = (struct key_use){0};
    return is_known;
}

/* hf_fence vouches for longer than the other hosts wait. */
WRAP(bool, cluster_extend, (const struct table *table, int64_t deadline_ns))
{
    if (is_seeded("late-lapse"))
        deadline_ns += 600 * SECOND_NS;
    return real_cluster_extend(table, deadline_ns);
}

/* Tokens do not follow etcd's revisions. */
WRAP(void, tenure_rebase, (const struct table *table, uint32_t tenure, uint64_t base))
{
    real_tenure_rebase(table, tenure, is_seeded("stale-token") ? 1 : base);
}
