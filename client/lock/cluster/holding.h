/* What a session holds of one cluster key, over all its modes. */
#ifndef CLIENT_LOCK_CLUSTER_HOLDING_H
#define CLIENT_LOCK_CLUSTER_HOLDING_H

#include "client/core/key.h"

/* All zero if it holds nothing. */
struct holding {
    unsigned modes;
    uint32_t term;
    uint64_t token;
    int64_t left_ns; /* 0 if it has lapsed, which it then has for good */
};

struct holding holding_of(hf_session *s, struct named_key key);

/* Makes the lapse final. */
void holding_note_lapse(hf_session *s, struct named_key key);

#endif
