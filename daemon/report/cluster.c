/* The three parts of holdfast cluster. */
#include "common/clock.h"
#include "daemon/base/host_wait.h"
#include "daemon/report/commands.h"
#include "daemon/report/page.h"
#include "daemon/report/standing.h"
#include "daemon/report/table.h"
#include "shm/cluster/tenure.h"

#include <string.h>

static void put_hosts(struct query *query)
{
    struct host_copy hosts[CLUSTER_HOSTS_MAX];
    uint32_t count = cluster_hosts(query->table, hosts);
    int64_t now_ms = cluster_clock_ns() / MILLISECOND_NS;
    struct output *out = &query->out;

    for (uint32_t i = 0; i < count; i++) {
        put_open(out, NULL, '{');
        put_bytes(out, "host", hosts[i].name, strnlen(hosts[i].name, HOST_NAME_SIZE));
        put_seconds(out, "silent_seconds", now_ms - hosts[i].seen_ns / MILLISECOND_NS);
        put_seconds(out, "ttl_seconds", hosts[i].ttl_ms);
        put_close(out, '}');
    }
}

void report_cluster(struct query *query)
{
    struct output *out = &query->out;
    struct host_standing standing;

    standing_read(query, &standing);
    put_open(out, NULL, '{');
    put_string(out, "state", host_state_name(standing.state));
    put_nonempty(out, "trouble", standing.trouble);
    put_nonempty(out, "host", standing.name);
    put_seconds(out, "ttl_seconds", standing.ttl_ms);
    put_seconds(out, "valid_seconds", standing.valid_ms);
    put_open(out, "hosts", '[');
    if (standing.state != HOST_ALONE)
        put_hosts(query);
    put_close(out, ']');
    put_close(out, '}');
}

void report_cluster_waits(struct query *query)
{
    struct output *out = &query->out;

    for (uint32_t slot = FIRST_CLIENT_SLOT;
         slot < table_slots_used(query->table) && query_continues(query); slot++) {
        struct host_wait wait;
        struct identity client;

        if (!host_wait_read(query->table, slot, &wait) || !client_read(query, slot, &client))
            continue;
        put_open(out, NULL, '{');
        put_client(out, client.session, client.pid, client.label);
        put_bytes(out, "key", wait.name, key_name_length(wait.key));
        put_mode(out, wait.mode);
        put_seconds(out, "age_seconds", wait_age_ms(&wait.wait));
        put_nonempty(out, "blocking_host", wait.blocking_host);
        put_close(out, '}');
    }
}

static void put_tenure(struct output *out, const struct tenure_copy *tenure)
{
    put_open(out, NULL, '{');
    put_bytes(out, "key", tenure->name, tenure->name_length);
    put_open(out, "modes", '[');
    for (unsigned modes = tenure->modes & ALL_MODES; modes != 0; modes &= modes - 1)
        put_string(out, NULL, mode_name(mode_lowest(modes)));
    put_close(out, ']');
    put_number(out, "token", tenure->token);
    put_bool(out, "recalled", tenure->open != tenure->modes);
    put_close(out, '}');
}

void report_cluster_keys(struct query *query)
{
    uint32_t index = page_start(query), end;
    struct tenure_copy tenure;

    if (!cluster_is_joined(query->table))
        return;
    end = tenure_end(query->table);
    for (index += index == 0; index < end; index++) {
        if (query->out.total >= PAGE_BYTES || !query_continues(query)) {
            page_put_next(query, index);
            return;
        }
        if (tenure_read(query->table, index, &tenure) && tenure.modes != 0)
            put_tenure(&query->out, &tenure);
    }
}
