#include "daemon/base/host_wait.h"

#include <string.h>

bool host_wait_read(const struct table *table, uint32_t slot, struct host_wait *out)
{
    struct petition_copy petition;

    if (!wait_read(table, slot, &out->wait) || !wait_is_for_host(&out->wait) ||
        !petition_read(table, slot, &petition) || petition.id.serial != out->wait.serial)
        return false;
    out->petition = petition.id;
    out->key = key_of_cluster_name(table, petition.names, petition.lengths[0]);
    out->mode = (uint8_t)petition.mode;
    memcpy(out->blocking_host, petition.blocker, sizeof out->blocking_host);
    memcpy(out->name, petition.names, petition.lengths[0]);
    return true;
}
