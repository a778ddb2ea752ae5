/* Checks the table's invariants for an operator. */
#include "shm/verify/verify.h"
#include "common/clock.h"
#include "daemon/base/log.h"
#include "daemon/report/commands.h"

#define LATCH_TIMEOUT_NS (2 * SECOND_NS)

static void put_findings(struct output *out, const char *name, const struct findings *findings)
{
    put_open(out, name, '[');
    for (unsigned i = 0; i < findings->count; i++)
        put_string(out, NULL, findings->texts[i]);
    put_close(out, ']');
}

void query_verify(struct query *query)
{
    static struct log_limit limit;
    struct output *out = &query->out;
    struct verification found;

    if (!table_verify(query->context->agent, clock_now_ns() + LATCH_TIMEOUT_NS, &found)) {
        query_fail_memory(query);
        return;
    }
    if (found.violations.count > 0)
        log_event(&limit, LOG_ERR, &(struct log_fields){.event = "verify"},
                  "the table is damaged (%s); see 'holdfast verify'", found.violations.texts[0]);
    put_open(out, NULL, '{');
    put_bool(out, "ok", found.violations.count == 0 && found.unchecked.count == 0);
    put_number(out, "records", found.records);
    put_findings(out, "violations", &found.violations);
    put_findings(out, "unchecked", &found.unchecked);
    put_close(out, '}');
}
