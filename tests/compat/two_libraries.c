/*
 * Linked into the holdfast tool, this sends the calls of every other stress worker to the library
 * of release 0.1. All the workers share one ledger, so it shows an overlap between the libraries.
 * A call that is not listed here would reach this build's library with the other one's session.
 */
#include "cli/stress/nesting.h"
#include "cli/stress/rounds.h"
#include "tests/support/wrap.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *library = RTLD_NEXT;

/* Finds every call in the chosen library. It cannot wait until each is used: hf_cancel is called in
 * a signal handler. */
static void look_up_all(void);

WRAP(void, worker_run, (struct worker * worker))
{
    if (worker->seat / 4 % 2 == 0) { /* in fours, since every fourth seat uses HF_ASYNC */
        const char *path = getenv("RELEASE_LIBRARY");

        library = path != NULL ? dlopen(path, RTLD_NOW | RTLD_DEEPBIND) : NULL;
        if (library == NULL || dlsym(library, "hf_lock") == dlsym(RTLD_NEXT, "hf_lock")) {
            (void)fprintf(stderr, "RELEASE_LIBRARY must name a second libholdfast\n");
            _Exit(EXIT_FAILURE);
        }
        look_up_all();
    }
    real_worker_run(worker);
}

/* A worker on the old library leaves out what that lacks, but contends for the nested keys. */
WRAP(void, round_nested, (struct worker * worker))
{
    if (library == RTLD_NEXT)
        real_round_nested(worker);
    else
        round_stranger(worker);
}

WRAP(void, round_permits, (struct worker * worker))
{
    if (library == RTLD_NEXT)
        real_round_permits(worker);
}

WRAP(bool, take_wild_permits, (struct worker * worker))
{
    return library != RTLD_NEXT || real_take_wild_permits(worker);
}

WRAP(void, round_tasks, (struct worker * worker))
{
    if (library == RTLD_NEXT)
        real_round_tasks(worker);
}

/* The calls that take a session or a snapshot. Keys are plain values, the same in both. */
#define CALLS(X, VOID)                                                                           \
    X(hf_status, hf_connect, (const char *socket, const char *label, hf_session **out),          \
      (socket, label, out))                                                                      \
    VOID(void, hf_disconnect, (hf_session * s), (s))                                             \
    X(const char *, hf_errmsg, (const hf_session *s), (s))                                       \
    X(uint64_t, hf_session_id, (const hf_session *s), (s))                                       \
    VOID(void, hf_cancel, (hf_session * s), (s))                                                 \
    VOID(void, hf_cancel_clear, (hf_session * s), (s))                                           \
    X(hf_status, hf_keep_fd, (hf_session * s, int *fd), (s, fd))                                 \
    X(hf_status, hf_lock,                                                                        \
      (hf_session * s, hf_key key, hf_mode mode, unsigned flags, int64_t timeout_ms),            \
      (s, key, mode, flags, timeout_ms))                                                         \
    X(hf_status, hf_unlock, (hf_session * s, hf_key key, hf_mode mode, unsigned flags),          \
      (s, key, mode, flags))                                                                     \
    X(hf_status, hf_lock_many,                                                                   \
      (hf_session * s, const hf_key *keys, size_t count, hf_mode mode, unsigned flags,           \
       int64_t timeout_ms),                                                                      \
      (s, keys, count, mode, flags, timeout_ms))                                                 \
    X(hf_status, hf_unlock_all, (hf_session * s), (s))                                           \
    X(bool, hf_holds, (const hf_session *s, hf_key key, hf_mode mode), (s, key, mode))           \
    X(int, hf_fd, (hf_session * s), (s))                                                         \
    X(hf_status, hf_finish, (hf_session * s), (s))                                               \
    X(hf_status, hf_mark_consistent, (hf_session * s, hf_key key), (s, key))                     \
    X(hf_status, hf_mark_abandoned, (hf_session * s, hf_key key), (s, key))                      \
    X(hf_status, hf_begin, (hf_session * s), (s))                                                \
    X(hf_status, hf_commit, (hf_session * s), (s))                                               \
    X(hf_status, hf_abort, (hf_session * s), (s))                                                \
    X(hf_status, hf_extend_lock,                                                                 \
      (hf_session * s, hf_key relation, unsigned flags, int64_t timeout_ms),                     \
      (s, relation, flags, timeout_ms))                                                          \
    X(hf_status, hf_extend_unlock, (hf_session * s, hf_key relation), (s, relation))             \
    X(hf_status, hf_xid_assign, (hf_session * s, hf_xid * out), (s, out))                        \
    X(hf_status, hf_xid_status, (hf_session * s, hf_xid xid, hf_xid_state * out), (s, xid, out)) \
    X(hf_status, hf_xid_wait, (hf_session * s, hf_xid xid, unsigned flags, int64_t timeout_ms),  \
      (s, xid, flags, timeout_ms))                                                               \
    X(hf_status, hf_horizon, (hf_session * s, hf_xid * out), (s, out))                           \
    X(hf_status, hf_snapshot_take, (hf_session * s, hf_snapshot * *out), (s, out))               \
    VOID(void, hf_snapshot_release, (hf_snapshot * snapshot), (snapshot))                        \
    X(hf_visibility, hf_snapshot_visible, (hf_snapshot * snapshot, hf_xid xid), (snapshot, xid)) \
    X(hf_xid, hf_snapshot_xmin, (const hf_snapshot *snapshot), (snapshot))                       \
    X(hf_xid, hf_snapshot_xmax, (const hf_snapshot *snapshot), (snapshot))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations */
#define FORWARD(type, name, parameters, arguments) \
    static type(*chosen_##name) parameters;        \
    type name parameters                           \
    {                                              \
        return chosen_##name arguments;            \
    }
#define FORWARD_VOID(type, name, parameters, arguments) \
    static type(*chosen_##name) parameters;             \
    type name parameters                                \
    {                                                   \
        chosen_##name arguments;                        \
    }
#define LOOK_UP(type, name, parameters, arguments) chosen_##name = dlsym(library, #name);
/* NOLINTEND(bugprone-macro-parentheses) */

CALLS(FORWARD, FORWARD_VOID)

__attribute__((constructor)) static void look_up_all(void)
{
    CALLS(LOOK_UP, LOOK_UP)
}
