#include "tests/client/xid/ids.h"

hf_xid xid_of(hf_session *s)
{
    hf_xid xid = 0;

    ASSERT_OK(hf_xid_assign(s, &xid));
    REQUIRE(xid != 0);
    return xid;
}

hf_xid begin_with_xid(hf_session *s)
{
    ASSERT_OK(hf_begin(s));
    return xid_of(s);
}

hf_xid_state state_of(hf_session *s, hf_xid xid)
{
    hf_xid_state state = 0;

    ASSERT_OK(hf_xid_status(s, xid, &state));
    return state;
}

hf_xid horizon_of(hf_session *s)
{
    hf_xid horizon = 0;

    ASSERT_OK(hf_horizon(s, &horizon));
    return horizon;
}

hf_snapshot *snapshot_of(hf_session *s)
{
    hf_snapshot *snapshot = NULL;

    ASSERT_OK(hf_snapshot_take(s, &snapshot));
    return snapshot;
}

hf_xid commit_ids(hf_session *s, unsigned count)
{
    hf_xid last = 0;

    while (count--) {
        last = begin_with_xid(s);
        ASSERT_OK(hf_commit(s));
    }
    return last;
}

static hf_status call_begin(hf_session *s, struct call *call)
{
    call->value = begin_with_xid(s);
    return HF_OK;
}

hf_xid actor_begin_with_xid(struct actor *actor)
{
    actor_send(actor, call_begin, (struct call){0});
    ASSERT_OK(actor_result(actor));
    return actor_value(actor);
}

static hf_status take_snapshot(hf_session *s)
{
    hf_snapshot *snapshot;

    return hf_snapshot_take(s, &snapshot);
}

void actor_take_snapshot(struct actor *actor)
{
    ASSERT_OK(actor_do(actor, take_snapshot));
}

static hf_status call_wait(hf_session *s, struct call *call)
{
    return hf_xid_wait(s, call->value, 0, HF_FOREVER);
}

void actor_queue_for_xid(struct actor *actor, hf_xid xid)
{
    actor_send(actor, call_wait, (struct call){.value = xid});
    actor_await_blocked(actor);
}
