/* The table behind a session, for tests that link the library's archive and look inside. */
#ifndef TESTS_SHM_INSIDE_H
#define TESTS_SHM_INSIDE_H

#include "client/core/session.h"
#include "shm/verify/verify.h"
#include "tests/support/daemon.h"
#include "tests/support/scratch.h"
#include "tests/support/session.h"
#include "tests/support/test.h"

#define SMALL_TABLE "max_sessions=16", "max_locks=1024", "relext_slots=4", "xid_history=1000"

uint32_t bucket_of(const hf_session *s, hf_key key);

/* The next id above after whose key lies in the bucket. */
uint64_t id_in_bucket(const hf_session *s, uint32_t bucket, uint64_t after);

/* A session's linked record of a key that no other in the bucket shares a hash with, or 0. */
uint32_t record_index(const hf_session *s, hf_key key, hf_mode mode);

/* Leaves the table as if the session had been admitted with the library of release 0.1. */
void pose_as_old_library(const hf_session *s);

/* Runs the checker as s. It waits for a stuck latch for a moment only. */
const struct verification *verify_as(const hf_session *s);

/* Fails the test on a violation. */
void assert_sound(const hf_session *s);

/* Leaves an HF_ASYNC request waiting; and waits for its result. */
void request_queue(hf_session *s, hf_key key, hf_mode mode);
hf_status request_result(hf_session *s);

#endif
