#include "tests/sweep/stage.h"

#include "common/mode.h"
#include "shm/lock/latch.h"
#include "shm/xid/horizon.h"
#include "tests/sweep/pace.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

struct stage stage;

static struct holder {
    hf_session *session;
    hf_mode mode; /* 0 while it holds nothing */
} holders[PEERS];

static struct waiter {
    hf_session *session;
    pthread_t thread;
    sem_t go;
    struct plea plea;
    bool is_started;
    _Atomic hf_status answer;
} waiters[PEERS];

/* What a snapshot said of the victim's ids while it was stopped. */
static bool was_visible;

void party_granted(enum party party, hf_mode mode)
{
    unsigned conflicts = mode == EXTEND ? mode_bit(EXTEND) : mode_conflicts(mode);

    stage.ledger->modes[party] |= mode_bit(mode);
    for (enum party other = 0; other < PARTY_COUNT; other++)
        if ((stage.ledger->modes[other] & conflicts) && other != party &&
            !(stage.ledger->is_nested && party == PARTY_VICTIM && other == PARTY_FIRST_HOLDER))
            FAIL("party %d got mode %d beside a conflicting hold of party %d", party, mode, other);
}

hf_status party_lock(enum party party, hf_session *s, hf_mode mode, unsigned flags,
                     int64_t timeout_ms)
{
    hf_status status = mode == EXTEND ? hf_extend_lock(s, stage.key, flags, timeout_ms)
                                      : hf_lock(s, stage.key, mode, flags, timeout_ms);

    if (status == HF_OK || status == HF_ABANDONED)
        party_granted(party, mode);
    return status;
}

void party_unlock(enum party party, hf_session *s, hf_mode mode)
{
    stage.ledger->modes[party] &= ~mode_bit(mode);
    ASSERT_OK(mode == EXTEND ? hf_extend_unlock(s, stage.key) : hf_unlock(s, stage.key, mode, 0));
}

void holder_lock(unsigned holder, hf_mode mode)
{
    ASSERT_OK(
        party_lock(PARTY_FIRST_HOLDER + holder, holders[holder].session, mode, 0, HF_FOREVER));
    holders[holder].mode = mode;
}

void holder_unlock(unsigned holder)
{
    if (holders[holder].mode != 0)
        party_unlock(PARTY_FIRST_HOLDER + holder, holders[holder].session, holders[holder].mode);
    holders[holder].mode = 0;
}

void holders_unlock(void)
{
    for (unsigned i = 0; i < PEERS; i++)
        holder_unlock(i);
}

static hf_status plead(enum party party, hf_session *s, struct plea plea)
{
    if (plea.advance_to != 0)
        return hf_xid_advance(s, plea.advance_to);
    if (plea.is_for_other_key)
        return hf_lock(s, stage.other_key, plea.mode, 0, HF_FOREVER);
    hf_status status = party_lock(party, s, plea.mode, plea.flags, HF_FOREVER);
    while (status == HF_PENDING) {
        poll(&(struct pollfd){.fd = hf_fd(s), .events = POLLIN}, 1, -1);
        status = hf_finish(s);
        if (status == HF_OK)
            party_granted(party, plea.mode);
    }
    return status;
}

static void *waiter_main(void *argument)
{
    struct waiter *waiter = argument;
    enum party party = PARTY_FIRST_WAITER + (unsigned)(waiter - waiters);

    while (sem_wait(&waiter->go) == 0 && waiter->is_started) {
        hf_status status = plead(party, waiter->session, waiter->plea);

        stage.ledger->modes[party] = 0;
        ASSERT_OK(hf_unlock_all(waiter->session));
        waiter->answer = status;
    }
    return NULL;
}

hf_session *waiter_session(unsigned waiter)
{
    return waiters[waiter].session;
}

void waiter_start(unsigned index, struct plea plea)
{
    struct waiter *waiter = &waiters[index];
    const struct slot *slot = waiter->session->agent.slot;

    waiter->plea = plea;
    waiter->answer = HF_PENDING;
    waiter->is_started = true;
    sem_post(&waiter->go);
    WAIT_UNTIL(plea.advance_to != 0 || slot->asleep || waiter->answer != HF_PENDING);
}

unsigned waiters_finish(hf_status other)
{
    unsigned count = 0;

    for (struct waiter *waiter = waiters; waiter < waiters + PEERS; waiter++) {
        if (!waiter->is_started)
            continue;
        WAIT_UNTIL(waiter->answer != HF_PENDING);
        waiter->is_started = false;
        if (waiter->answer == other)
            count++;
        else
            ASSERT_OK(waiter->answer);
    }
    return count;
}

/* With two shared chunks of records, a session gives one back as soon as it can. */
void stage_open(hf_key key)
{
    stage.daemon = DAEMON_START("max_sessions=40", "max_locks=128", "max_locks_per_session=128",
                                "relext_slots=2", "xid_history=1000", "log_lock_waits=off",
                                "deadlock_timeout=1ms");
    stage.prober = session_open("prober");
    stage.ledger = scratch_shared(sizeof *stage.ledger);
    stage.key = key;
    stage.other_key = hf_id(id_in_bucket(
        stage.prober, (bucket_of(stage.prober, key) + 1) % stage.prober->table.bucket_count, 0));
    pace_init(&stage.prober->table);
    for (unsigned i = 0; i < PEERS; i++) {
        holders[i].session = session_open("holder");
        waiters[i].session = session_open("waiter");
        sem_init(&waiters[i].go, 0, 0);
        REQUIRE(pthread_create(&waiters[i].thread, NULL, waiter_main, &waiters[i]) == 0);
    }
    stage.first_holder = scratch_printf("%s", hf_session_handle(holders[0].session));
}

void stage_close(void)
{
    for (unsigned i = 0; i < PEERS; i++) {
        sem_post(&waiters[i].go);
        pthread_join(waiters[i].thread, NULL);
    }
    stage_await_reaping();
}

static unsigned client_count(const struct table *table)
{
    unsigned count = 0;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table->slot_count; slot++)
        count += table->slots[slot].state != SLOT_FREE;
    return count;
}

void stage_await_reaping(void)
{
    WAIT_UNTIL(client_count(&stage.prober->table) == PARTY_COUNT - 1);
}

void stage_abandon_key(void)
{
    hf_session *s;

    ASSERT_OK(hf_connect(NULL, "abandoner", &s));
    ASSERT_OK(hf_lock(s, stage.key, HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_mark_abandoned(s, stage.key));
    hf_disconnect(s);
    stage_await_reaping();
    stage.ledger->is_marked = YES;
}

bool stage_key_is_latched(void)
{
    return stage.prober->table.buckets[bucket_of(stage.prober, stage.key)] & BUCKET_OWNER;
}

static void probe_key(hf_mode mode)
{
    pace_set(PACE_HURRIED);
    hf_status status = party_lock(PARTY_PROBER, stage.prober, mode, 0, 1);
    if (status == HF_OK)
        party_unlock(PARTY_PROBER, stage.prober, mode);
    else
        ASSERT_STATUS(status, HF_TIMEOUT);
    pace_set(PACE_REAL);
}

void stage_probe_locks(void)
{
    const struct table *table = &stage.prober->table;
    hf_key key = hf_id_in(1, 0);

    for (uint64_t id = 1; table->buckets[bucket_of(stage.prober, key)] & BUCKET_OWNER; id++)
        key = hf_id_in(1, id);
    ASSERT_OK(hf_lock(stage.prober, key, HF_EXCLUSIVE, 0, HF_FOREVER));
    pace_set(PACE_HURRIED);
    ASSERT_OK(hf_unlock(stage.prober, key, HF_EXCLUSIVE, 0));
    assert_sound(stage.prober);
    probe_key(HF_ACCESS_EXCLUSIVE);
    probe_key(EXTEND);
}

void stage_probe_ids(void)
{
    hf_session *s = stage.prober;
    const struct ledger *ledger = stage.ledger;
    hf_snapshot *snapshot;
    hf_xid own;

    pace_set(PACE_HURRIED);
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &own));
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(hf_snapshot_take(s, &snapshot));
    REQUIRE(hf_snapshot_visible(snapshot, own) == HF_VISIBLE);
    was_visible = hf_snapshot_visible(snapshot, ledger->ids[0]) == HF_VISIBLE;
    for (size_t i = 0; i < IDS_MAX && ledger->ids[i] != 0; i++) {
        REQUIRE(ledger->ids[i] != own);
        REQUIRE(hf_snapshot_visible(snapshot, ledger->ids[i]) ==
                (was_visible ? HF_VISIBLE : HF_INVISIBLE));
    }
    REQUIRE(ledger->is_committed != (was_visible ? NO : YES));
    hf_snapshot_release(snapshot);
    pace_set(PACE_REAL);
}

unsigned stage_drain(hf_status other)
{
    assert_sound(stage.prober);
    for (const struct holder *holder = holders; holder < holders + PEERS; holder++) {
        if (holder->mode == 0)
            continue;
        ASSERT_OK(hf_check(holder->session));
        REQUIRE(holder->mode == EXTEND || record_index(holder->session, stage.key, holder->mode));
        probe_key(holder->mode == EXTEND ? EXTEND : HF_ACCESS_EXCLUSIVE);
    }
    holders_unlock();
    return waiters_finish(other);
}

static hf_xid_state state_of(hf_xid id)
{
    hf_xid_state state;

    ASSERT_OK(hf_xid_status(stage.prober, id, &state));
    return state;
}

static void assert_ids_are_finished(void)
{
    const struct ledger *ledger = stage.ledger;
    hf_xid horizon;

    ASSERT_OK(hf_horizon(stage.prober, &horizon));
    REQUIRE(horizon == xid_next(&stage.prober->table));
    REQUIRE(ledger->aborted_id == 0 || state_of(ledger->aborted_id) == HF_XID_ABORTED);
    if (ledger->ids[0] == 0)
        return;
    hf_xid_state fate = state_of(ledger->ids[0]);
    REQUIRE(fate != HF_XID_RUNNING && fate != HF_XID_FORGOTTEN);
    REQUIRE(ledger->is_committed != (fate == HF_XID_COMMITTED ? NO : YES));
    REQUIRE(fate == HF_XID_COMMITTED || !was_visible);
    for (size_t i = 1; i < IDS_MAX && ledger->ids[i] != 0; i++)
        REQUIRE(state_of(ledger->ids[i]) == fate);
}

/* The checker shows that a free slot has no records, chunks, extension slot, id or snapshot. */
void stage_assert_clean(void)
{
    static struct verification found;
    hf_session *s = stage.prober;
    struct ledger *ledger = stage.ledger;
    enum certainty is_marked =
        ledger->is_robust > ledger->is_marked ? ledger->is_robust : ledger->is_marked;

    REQUIRE(table_verify(&s->agent, clock_now_ns() + WAIT_LIMIT_MS * MILLISECOND_NS, &found));
    if (found.violations.count + found.unchecked.count > 0)
        FAIL("%s", found.violations.count ? found.violations.texts[0] : found.unchecked.texts[0]);
    assert_ids_are_finished();

    hf_status status = party_lock(PARTY_PROBER, s, HF_ACCESS_EXCLUSIVE, HF_ROBUST, HF_FOREVER);
    if (is_marked != MAYBE || status != HF_ABANDONED)
        ASSERT_STATUS(status, is_marked == YES ? HF_ABANDONED : HF_OK);
    ASSERT_OK(hf_mark_consistent(s, stage.key));
    party_unlock(PARTY_PROBER, s, HF_ACCESS_EXCLUSIVE);
    ASSERT_OK(party_lock(PARTY_PROBER, s, EXTEND, 0, 0));
    party_unlock(PARTY_PROBER, s, EXTEND);
    *ledger = (struct ledger){0};
    was_visible = false;
}
