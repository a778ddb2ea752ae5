#include "cluster/keeper/trouble.h"

#include "daemon/base/log.h"

#include <stdio.h>

const char *trouble_text(const struct keeper *keeper)
{
    for (unsigned source = 0; source < TROUBLE_SOURCES; source++)
        if (keeper->troubles[source][0] != '\0')
            return keeper->troubles[source];
    return "";
}

void trouble_set(struct keeper *keeper, enum trouble_source source, const char *text)
{
    static struct log_limit limit;
    const struct log_fields fields = {.event = "etcd-trouble"};

    if (strncmp(keeper->troubles[source], text, TROUBLE_SIZE - 1) == 0)
        return;
    snprintf(keeper->troubles[source], TROUBLE_SIZE, "%s", text);
    cluster_set_trouble(keeper->table, trouble_text(keeper));
    if (text[0] != '\0')
        log_event(&limit, LOG_WARNING, &fields, "%s", text);
    else if (trouble_text(keeper)[0] == '\0')
        log_event(&limit, LOG_NOTICE, &fields, "etcd can be used again");
}
