#include "tests/support/harness.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* The test owns it while done is set, and the actor otherwise. */
struct mailbox {
    sem_t sent;
    atomic_bool done;
    actor_function *function; /* NULL: disconnect and exit */
    hf_status (*plain_function)(hf_session *s);
    struct call call;
    hf_status status;
    char errmsg[32768];
};

static struct mailbox *own_mailbox;

static _Noreturn void serve(struct mailbox *mailbox, const char *label)
{
    hf_session *s = session_open(label);

    own_mailbox = mailbox;
    mailbox->call.value = hf_session_id(s);
    for (;;) {
        atomic_store(&mailbox->done, true);
        while (sem_wait(&mailbox->sent) != 0)
            continue;
        if (mailbox->function == NULL)
            break;
        mailbox->status = mailbox->function(s, &mailbox->call);
        (void)snprintf(mailbox->errmsg, sizeof(mailbox->errmsg), "%s",
                       mailbox->status == HF_OK ? "" : hf_errmsg(s));
    }
    session_close(s);
    _exit(0);
}

struct actor *actor_start(const char *label)
{
    struct actor *actor = scratch_alloc(sizeof *actor);

    actor->mailbox = scratch_shared(sizeof(*actor->mailbox));
    REQUIRE(sem_init(&actor->mailbox->sent, 1, 0) == 0);
    actor->pid = child_fork();
    if (actor->pid == 0)
        serve(actor->mailbox, label);
    actor_result(actor);
    actor->id = actor_value(actor);
    return actor;
}

void actor_send(struct actor *actor, actor_function *function, struct call call)
{
    REQUIRE(actor_has_result(actor));
    actor->mailbox->function = function;
    actor->mailbox->call = call;
    atomic_store(&actor->mailbox->done, false);
    REQUIRE(sem_post(&actor->mailbox->sent) == 0);
}

bool actor_has_result(const struct actor *actor)
{
    return atomic_load(&actor->mailbox->done);
}

hf_status actor_result(struct actor *actor)
{
    WAIT_UNTIL(actor_has_result(actor) || child_has_ended(actor->pid));
    if (!actor_has_result(actor))
        FAIL("an actor ended with status %d", child_wait(actor->pid));
    return actor->mailbox->status;
}

uint64_t actor_value(const struct actor *actor)
{
    return actor->mailbox->call.value;
}

const char *actor_errmsg(const struct actor *actor)
{
    return actor->mailbox->errmsg;
}

void actor_await_blocked(struct actor *actor)
{
    static hf_session *observer;

    if (observer == NULL)
        observer = session_open("observer");
    WAIT_UNTIL(actor_has_result(actor) || session_blocker_count(observer, actor->id) > 0);
    if (actor_has_result(actor))
        FAIL("the actor did not wait: %s. %s", hf_strerror(actor_result(actor)),
             actor_errmsg(actor));
}

static hf_status call_plain(hf_session *s, struct call *call)
{
    (void)call;
    return own_mailbox->plain_function(s);
}

static hf_status call_lock(hf_session *s, struct call *call)
{
    return hf_lock(s, call->key, call->mode, call->flags, call->timeout_ms);
}

static hf_status call_unlock(hf_session *s, struct call *call)
{
    return hf_unlock(s, call->key, call->mode, call->flags);
}

hf_status actor_do(struct actor *actor, hf_status (*function)(hf_session *s))
{
    actor->mailbox->plain_function = function;
    actor_send(actor, call_plain, (struct call){0});
    return actor_result(actor);
}

void actor_request(struct actor *actor, hf_key key, hf_mode mode, unsigned flags,
                   int64_t timeout_ms)
{
    actor_send(actor, call_lock, (struct call){key, mode, flags, timeout_ms, 0});
}

hf_status actor_lock(struct actor *actor, hf_key key, hf_mode mode, unsigned flags)
{
    actor_request(actor, key, mode, flags, HF_FOREVER);
    return actor_result(actor);
}

hf_status actor_unlock(struct actor *actor, hf_key key, hf_mode mode, unsigned flags)
{
    actor_send(actor, call_unlock, (struct call){.key = key, .mode = mode, .flags = flags});
    return actor_result(actor);
}

void actor_queue(struct actor *actor, hf_key key, hf_mode mode)
{
    actor_request(actor, key, mode, 0, HF_FOREVER);
    actor_await_blocked(actor);
}

void actor_finish(struct actor *actor)
{
    actor_send(actor, NULL, (struct call){0});
    REQUIRE(child_wait(actor->pid) == 0);
}

hf_status leave_session_kept(hf_session *s, struct call *call)
{
    int fd;
    hf_status status = hf_keep_fd(s, &fd);
    pid_t inheritor = fork();

    if (inheritor == 0) {
        sleep(TEST_TIMEOUT_S);
        _exit(0);
    }
    call->value = (uint64_t)inheritor;
    return status;
}
