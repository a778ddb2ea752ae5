/* What the tests of cluster keys share. */
#ifndef TESTS_CLIENT_CLUSTER_COMMON_H
#define TESTS_CLIENT_CLUSTER_COMMON_H

#include "client/core/session.h"
#include "tests/client/common.h"
#include "tests/shm/inside.h"
#include "tests/support/keeper.h"

#define KEY_NAME_TEXT "leader"
#define KEY hf_cluster_name(KEY_NAME_TEXT)

enum {
    HOUR_MS = 3600000
};

/* A small daemon, and a keeper that is in touch for an hour. */
struct fake_keeper *host_start(void);

uint64_t token_of(hf_session *s, hf_key key);
bool has_petition(const hf_session *s);
struct key_use use_of(const struct fake_keeper *keeper, uint32_t tenure);

/* Whether the doorbell has had news of the tenure since the last call. */
bool has_news(const struct fake_keeper *keeper, uint32_t tenure);

/* Whether hf_fd is readable now. */
bool is_ready(hf_session *s);

/* A request that is made in a thread (way 0) or with HF_ASYNC (way 1), for TEST_LOOP(name, 2). */
struct asking {
    hf_session *session;
    struct background *background;
};

struct asking ask(int way, hf_session *s, hf_key key, hf_mode mode, int64_t timeout_ms);
hf_status answer_to(struct asking asking);

/* Waits until the session is in the key's local queue. */
void await_queued(const hf_session *s);

#endif
