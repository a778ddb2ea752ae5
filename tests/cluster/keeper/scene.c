#include "tests/cluster/keeper/scene.h"

#include <stdlib.h>

struct actor *actor_on(const struct test_host *host, const char *label)
{
    host_select(host);
    return actor_start(label);
}

uint64_t token_of(hf_session *s, hf_key key)
{
    uint64_t token;

    ASSERT_OK(hf_fence(s, key, &token, NULL));
    return token;
}

uint64_t use_once(hf_session *s, hf_key key, hf_mode mode)
{
    uint64_t token;

    ASSERT_OK(hf_lock(s, key, mode, 0, WAIT_LIMIT_MS));
    token = token_of(s, key);
    ASSERT_OK(hf_unlock(s, key, mode, 0));
    return token;
}

bool has_lapsed(hf_session *s, hf_key key)
{
    return hf_fence(s, key, NULL, NULL) == HF_LAPSED;
}

const char *keys_under(const struct etcd_server *etcd, const char *prefix)
{
    return ETCDCTL(etcd, "get", "--prefix", "--keys-only", prefix)->out;
}

size_t count_under(const struct etcd_server *etcd, const char *prefix)
{
    size_t count = 0;

    for (const char *key = keys_under(etcd, prefix); (key = strstr(key, prefix)) != NULL; key++)
        count++;
    return count;
}

void queue_in_etcd(const struct etcd_server *etcd, struct actor *actor, hf_mode mode,
                   size_t entries)
{
    actor_request(actor, KEY, mode, 0, WAIT_LIMIT_MS);
    WAIT_UNTIL(count_under(etcd, QUEUE) == entries);
}

hf_key *many_keys(size_t count)
{
    hf_key *keys = scratch_alloc(count * sizeof *keys);

    for (size_t i = 0; i < count; i++)
        keys[i] = hf_cluster_name(scratch_printf("many/%zu", i));
    return keys;
}

long revision_of(const struct etcd_server *etcd)
{
    const char *field = "\"revision\":";
    const char *found = strstr(ETCDCTL(etcd, "get", "-w", "json", "/none")->out, field);

    REQUIRE(found != NULL);
    return strtol(found + strlen(field), NULL, 10);
}
