/* The relation-extension lock. A session has one at a time, as an entry outside the cache. */
#include "shm/lock/extension.h"

#include "client/lock/noting.h"
#include "client/lock/request.h"
#include "client/lock/sleep.h"
#include "shm/lock/late.h"
#include "shm/lock/wait.h"

#include <stdlib.h>

static inline bool is_held(const hf_session *s, struct named_key key)
{
    return (s->gates & GATE_EXTENSION) && s->extension.key_lo == key.key.lo &&
           s->extension.tag == key.key.hi &&
           (key.name == NULL || memcmp(s->extension_name, key.name, key_name_length(key.key)) == 0);
}

/*
 * A release wakes only the successor. In case that is stopped, the others check for themselves:
 * after this long at first, and then at doubling intervals.
 */
#define FIRST_CHECK_NS (100 * MILLISECOND_NS)

/* Skips late waiters, and returns when to check again. */
static int64_t check_successor(hf_session *s, uint32_t index, int64_t now_ns)
{
    int64_t waited_ns = now_ns - GET(s->agent.slot->wait_since_ns);

    if (late_timeout_ms(&s->table) == 0)
        return NO_DEADLINE;
    late_note_running(s->agent.slot, now_ns);
    return earlier(extension_skip_late(&s->table, index, now_ns),
                   now_ns + waited_ns + FIRST_CHECK_NS);
}

static enum lock_result wait_for_slot(hf_session *s, uint32_t index, struct deadline *deadline)
{
    struct sleeper sleeper = {.deadline = deadline};
    enum lock_result result = LOCK_QUEUED;
    int64_t now_ns = clock_now_ns();

    counter_add(&s->agent.slot->counters.extension_waits, 1);
    wait_begin(&s->agent, false, now_ns);
    noting_begin(s, extension_owner(&s->table, index));
    extension_join(&s->table, index, s->agent.index);
    sleeper.due_ns = check_successor(s, index, now_ns);
    while (result == LOCK_QUEUED) {
        sleeper_listen(&sleeper, s);
        if (session_is_lost(s))
            return LOCK_LOST;
        extension_rejoin(&s->table, index, s->agent.index);
        if (sleeper.is_overdue) {
            extension_settle(&s->table, index);
            sleeper.due_ns = check_successor(s, index, clock_now_ns());
        }
        result = extension_try(&s->agent, index) ? LOCK_GRANTED : sleeper_pause(&sleeper, s);
    }
    if (result == LOCK_LOST)
        return result;
    extension_leave(&s->table, index, s->agent.index);
    noting_end_wait(s, result);
    return result;
}

/* The owner or, if there is none, the successor that may not be overtaken. */
static void find_blocker(hf_session *s, uint32_t index, struct blocker *blocker)
{
    uint32_t owner = extension_owner(&s->table, index);

    blocker->waits = owner == 0;
    blocker->slot = owner != 0 ? owner : extension_successor(&s->table, index);
    if (!slot_identify(&s->table, blocker->slot, &blocker->who))
        blocker_clear(blocker);
}

/* For a timeout of 0. Whoever was in the way may go while it is looked at, hence the last try. */
static enum lock_result try_slot(hf_session *s, uint32_t index, struct blocker *blocker)
{
    struct reaping_wait wait = {0};
    bool may_help = true;

    while (may_help) {
        if (extension_owner(&s->table, index) == 0)
            extension_skip_late(&s->table, index, clock_now_ns());
        find_blocker(s, index, blocker);
        may_help = sleep_for_reaping(s, blocker, &wait);
        if (extension_try(&s->agent, index))
            return LOCK_GRANTED;
    }
    return LOCK_BUSY;
}

static NOINLINE hf_status contend(hf_session *s, struct named_key key, uint32_t index,
                                  unsigned flags, int64_t timeout_ms)
{
    struct request request = request_for(s, flags, timeout_ms);
    struct blocker blocker = {0};
    enum lock_result result;

    /* Work under the lock is short, so it is usually free again before a wait could be set up. */
    for (int tries = timeout_ms > 0 ? SPINS_WHEN_NEXT : 0; tries > 0; tries--) {
        cpu_relax();
        if (extension_try(&s->agent, index))
            return HF_OK;
    }
    result =
        timeout_ms > 0 ? wait_for_slot(s, index, &request.deadline) : try_slot(s, index, &blocker);
    if (result == LOCK_GRANTED)
        return HF_OK;
    if (timeout_ms > 0)
        find_blocker(s, index, &blocker);
    request.key = key;
    return request_fail(s, &request, result, &blocker);
}

hf_status hf_extend_lock(hf_session *s, hf_key relation, unsigned flags, int64_t timeout_ms)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    struct named_key key;
    uint32_t index;

    if (status != HF_OK)
        return status;
    if (flags & ~HF_INTERRUPTIBLE)
        return fail_flags(s, "hf_extend_lock", flags & ~HF_INTERRUPTIBLE, "only HF_INTERRUPTIBLE");
    if (timeout_ms < 0)
        return fail_timeout_value(s, timeout_ms);
    if (!key_convert(s, relation, &key))
        return fail_key(s, relation);
    if (unlikely(s->gates & GATE_EXTENSION))
        return is_held(s, key) ? hold_add(s, &s->extension, s->current_locks)
                               : session_refuse(s, GATE_EXTENSION);
    if (unlikely(key.name != NULL)) {
        if (s->extension_name == NULL)
            s->extension_name = malloc(NAME_MAX_BYTES);
        if (s->extension_name == NULL)
            return fail_memory(s);
        memcpy(s->extension_name, key.name, key_name_length(key.key));
    }
    index = extension_of_key(&s->table, key.key);
    if (!extension_take_idle(&s->agent, index) && !extension_try(&s->agent, index)) {
        status = contend(s, key, index, flags, timeout_ms);
        if (status != HF_OK)
            return status;
    }
    s->extension.key_lo = key.key.lo;
    s->extension.tag = key.key.hi;
    s->extension.record = index;
    entry_hold(&s->extension, s->current_locks, ENTRY_EXTENSION);
    session_set_gate(s, GATE_EXTENSION, true);
    return HF_OK;
}

static NOINLINE hf_status unlock_general(hf_session *s, hf_key relation)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    char phrase[KEY_PHRASE_SIZE];
    struct named_key key;
    struct hold *hold;

    if (status != HF_OK)
        return status;
    if (!key_convert(s, relation, &key))
        return fail_key(s, relation);
    if (!is_held(s, key))
        return fail(s, HF_NOT_HELD, "this session does not hold the extension lock of %s",
                    key_phrase(key.key, key.name, phrase));
    hold = hold_find(s, &s->extension, s->current_locks);
    if (hold == NULL)
        return fail(s, HF_NOT_HELD,
                    "another owner of this session holds the extension lock of %s: unlock it "
                    "while that one is current",
                    key_phrase(key.key, key.name, phrase));
    hold_subtract(s, hold);
    return HF_OK;
}

hf_status hf_extend_unlock(hf_session *s, hf_key relation)
{
    struct entry *entry;

    if (unlikely(s == NULL || s->gates != GATE_EXTENSION || session_is_forked(s) ||
                 session_is_lost(s)))
        return unlock_general(s, relation);
    entry = &s->extension;
    if (unlikely(!key_is_numeric(relation) || !is_held(s, key_from_numbers(relation)) ||
                 entry->hold.set != s->current_locks || entry->hold.count != 1 ||
                 entry->extras != 0))
        return unlock_general(s, relation);
    list_remove(&entry->hold.link);
    entry->hold.set = NULL;
    session_set_gate(s, GATE_EXTENSION, false);
    extension_release(&s->table, entry->record, s->agent.index);
    return HF_OK;
}

unsigned hf_extend_waiters(hf_session *s, hf_key relation)
{
    struct named_key key;

    if (session_admit(s, GATE_CALLBACK) != HF_OK || !key_convert(s, relation, &key))
        return 0;
    return extension_waiters(&s->table, extension_of_key(&s->table, key.key));
}
