/*
 * An actor is a forked process with one session, which makes the calls that the test hands it, one
 * at a time. Kill or stop it with child_kill(actor->pid) and child_stop(actor->pid).
 *
 * A key borrows its name, so the name must be a literal, or older than the actor.
 */
#ifndef TESTS_SUPPORT_ACTOR_H
#define TESTS_SUPPORT_ACTOR_H

#include <holdfast.h>
#include <sys/types.h>

struct actor {
    pid_t pid;
    uint64_t id; /* its session's */
    struct mailbox *mailbox;
};

/* The arguments of a call. The actor's function may leave a result in value. */
struct call {
    hf_key key;
    hf_mode mode;
    unsigned flags;
    int64_t timeout_ms;
    uint64_t value;
};

typedef hf_status actor_function(hf_session *s, struct call *call);

struct actor *actor_start(const char *label);

/* Hands over a call and returns at once. */
void actor_send(struct actor *actor, actor_function *function, struct call call);
bool actor_has_result(const struct actor *actor);

/* Waits for the call's end. Afterwards these give its value and, if it failed, its hf_errmsg. */
hf_status actor_result(struct actor *actor);
uint64_t actor_value(const struct actor *actor);
const char *actor_errmsg(const struct actor *actor);

/* Waits until hf_blockers shows the actor blocked. The first use opens a session to look from. */
void actor_await_blocked(struct actor *actor);

/* Whole calls: actor_do(actor, hf_begin). actor_lock waits for as long as it takes. */
hf_status actor_do(struct actor *actor, hf_status (*function)(hf_session *s));
hf_status actor_lock(struct actor *actor, hf_key key, hf_mode mode, unsigned flags);
hf_status actor_unlock(struct actor *actor, hf_key key, hf_mode mode, unsigned flags);

/* Starts hf_lock, and returns at once. */
void actor_request(struct actor *actor, hf_key key, hf_mode mode, unsigned flags,
                   int64_t timeout_ms);

/* Starts hf_lock without a timeout, and returns once the actor is seen blocked. */
void actor_queue(struct actor *actor, hf_key key, hf_mode mode);

/* For actor_send: leaves a process whose descriptor keeps the session. The value is its pid. */
hf_status leave_session_kept(hf_session *s, struct call *call);

/* Makes the actor disconnect and exit, and waits for that. */
void actor_finish(struct actor *actor);

#endif
