/* Nested sessions of the test's own process. */
#ifndef TESTS_CLIENT_LOCK_FAMILY_H
#define TESTS_CLIENT_LOCK_FAMILY_H

#include <holdfast.h>

/* hf_open with a parent's handle. flags is 0 or HF_DETACHED. */
hf_status open_below(const char *handle, uint64_t flags, hf_session **out);

/* The same where it must succeed. End it with hf_disconnect, or leave it to the test's end. */
hf_session *child_of(hf_session *parent, uint64_t flags);

/* Leaves an HF_ASYNC request waiting. */
void must_wait(hf_session *s, hf_key key, hf_mode mode);

#endif
