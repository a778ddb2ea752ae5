#include "client/lock/cluster/attempt.h"

#include "client/lock/noting.h"
#include "shm/cluster/petition.h"
#include "shm/cluster/tenure.h"
#include "shm/cluster/use.h"

#define PAUSE_NS (20 * MILLISECOND_NS)

enum {
    LATER_KEYS_SEARCHED = 1024 /* for those that a petition names as hints */
};

/* The arguments of attempt_advance. */
struct step {
    hf_session *session;
    struct attempt *attempt;
    struct request *request;
    struct entry *entry;
    struct record *record;
    struct sleeper *sleeper;
    int64_t latch_ns;
};

/* Each step sets the next phase, and says whether that can be taken at once. */

static bool end_with(const struct step *step, enum lock_result result)
{
    step->attempt->phase = PHASE_FAILED;
    step->attempt->result = result;
    return true;
}

static bool refuse(const struct step *step, hf_status refusal)
{
    step->attempt->refusal = refusal;
    return end_with(step, LOCK_BUSY);
}

void attempt_end_wait(hf_session *s, enum lock_result result)
{
    if (GET(s->agent.slot->wait_serial) % 2 != 0)
        noting_end_wait(s, result);
    s->noting.petitioner = 0;
}

static void end_petition(const struct step *step)
{
    if (step->attempt->has_petition)
        petition_end(&step->session->table, step->session->agent.index);
    step->attempt->has_petition = false;
}

/* For a wait that has just been announced. An operator's cancel of the last one holds for it. */
static bool start_sleeping(const struct step *step, enum phase phase, uint32_t blocker_slot,
                           int64_t due_ns)
{
    struct slot *slot = step->session->agent.slot;

    if (GET(slot->cancel_serial) >= step->attempt->first_serial)
        SET(slot->cancel_serial, GET(slot->wait_serial));
    noting_begin(step->session, blocker_slot);
    *step->sleeper = (struct sleeper){
        .deadline = &step->request->deadline, .due_ns = due_ns, .wake = step->sleeper->wake};
    step->attempt->phase = phase;
    return false;
}

static void announce_wait_for_host(const struct step *step)
{
    hf_session *s = step->session;

    s->noting.petitioner = step->entry->record;
    SET(s->agent.slot->extension, 0);
    SET(s->agent.slot->wait_bucket, WAIT_FOR_HOST);
    wait_begin(&s->agent, s->pool.held > 0, clock_now_ns());
}

static bool pause_asking(const struct step *step)
{
    end_petition(step);
    announce_wait_for_host(step);
    return start_sleeping(step, PHASE_PAUSE, 0, clock_now_ns() + PAUSE_NS);
}

/* Names the later keys that the host lacks too, so that it can get many in one round trip. */
static void add_hints(const struct step *step, struct petition_draft *draft)
{
    const struct attempt *attempt = step->attempt;

    for (size_t i = 0; i < attempt->later_count && i < LATER_KEYS_SEARCHED; i++) {
        struct named_key key = attempt->later[i];
        struct tenure_sight sight;

        if (!key_is_cluster(key.key))
            return;
        if (tenure_look(&step->session->table, key.key, key.name, &sight) &&
            (sight.modes & mode_bit(draft->mode)))
            continue;
        if (!petition_draft_add(draft, key.name, key_name_length(key.key)))
            return;
    }
}

static NOINLINE bool petition(const struct step *step)
{
    struct attempt *attempt = step->attempt;
    struct named_key key = step->request->key;
    struct petition_draft draft = {
        .mode = step->request->mode, .is_try = attempt->is_try, .is_holder = attempt->is_holder};

    petition_draft_add(&draft, key.name, key_name_length(key.key));
    add_hints(step, &draft);
    attempt->is_admitted = false;
    announce_wait_for_host(step);
    start_sleeping(step, PHASE_PETITION, 0, NO_DEADLINE);
    attempt->error = petition_post(&step->session->agent, &draft, &attempt->backed);
    if (attempt->error < 0)
        return refuse(step, HF_SYSTEM);
    attempt->has_petition = true;
    return false;
}

/* Whether the session holds the key in other modes, and those have lapsed. */
static bool holding_has_lapsed(const struct step *step)
{
    const struct holding *holding = &step->attempt->holding;

    return holding->modes != 0 && cluster_time_left_ns(&step->session->table, holding->term) == 0;
}

/* HF_OK, or why no answer from the host could help the request. */
static hf_status find_obstacle(const struct step *step)
{
    if (holding_has_lapsed(step))
        return HF_LAPSED;
    return cluster_is_joined(&step->session->table) ? HF_OK : HF_UNAVAILABLE;
}

static void release_local_lock(const struct step *step)
{
    lock_release(&step->session->agent, step->entry->record);
    tenure_report_release(&step->session->table, step->request->key.key);
}

static bool back_out(const struct step *step)
{
    hf_status obstacle = find_obstacle(step);

    release_local_lock(step);
    return obstacle != HF_OK ? refuse(step, obstacle) : petition(step);
}

/* The request whose deadline is that for a latch. room is for one that differs from the caller's.
 */
static struct request *for_latch(const struct step *step, struct request *room)
{
    if (step->latch_ns == 0 && !step->attempt->is_try)
        return step->request;
    *room = *step->request;
    room->deadline.timeout_ms = step->latch_ns != 0;
    room->deadline.deadline_ns = step->latch_ns != 0 ? clock_now_ns() + step->latch_ns : 0;
    return room;
}

/* A watcher has other requests to see to, and comes back to a latch that it could not get. */
static bool give_up_on_latch(const struct step *step, enum lock_result result)
{
    return step->latch_ns != 0 && result != LOCK_LOST ? pause_asking(step) : end_with(step, result);
}

/* LOCK_GRANTED, LOCK_BUSY if the request would need an exemption, or why there is no telling. */
static enum lock_result consult_ancestors(const struct step *step)
{
    hf_session *s = step->session;
    struct request room;
    struct deadline brief;
    enum heritage heritage;
    enum latch_result entered;

    if (!nest_is_tied(&s->table, s->agent.index))
        return LOCK_GRANTED;
    entered = use_by_ancestors(&s->agent, step->entry->record,
                               request_latch_deadline(for_latch(step, &room), &brief), &heritage);
    if (entered != LATCH_TAKEN)
        return entered == LATCH_TIMEOUT    ? LOCK_TIMEOUT
               : entered == LATCH_CANCELED ? LOCK_CANCELED
                                           : LOCK_LOST;
    step->attempt->is_holder = step->attempt->holding.modes != 0 || heritage == HERITAGE_HOLDS;
    return heritage == HERITAGE_EXEMPTION ? LOCK_BUSY : LOCK_GRANTED;
}

static bool yield_to_ancestors(const struct step *step, enum lock_result consulted)
{
    return consulted == LOCK_BUSY ? refuse(step, HF_STATE) : give_up_on_latch(step, consulted);
}

static bool confirm(const struct step *step, const struct tenure_sight *sight)
{
    const struct holding *holding = &step->attempt->holding;

    return (holding->modes == 0 || holding->term == sight->term) &&
           tenure_confirm(&step->session->table, sight, step->record);
}

/* With the local lock. sight may be NULL, or out of date. */
static bool check(const struct step *step, const struct tenure_sight *sight)
{
    struct named_key key = step->request->key;
    /* An ancestor may have been granted the key since the request was made. */
    enum lock_result consulted = consult_ancestors(step);
    struct tenure_sight fresh;

    if (consulted != LOCK_GRANTED) {
        release_local_lock(step);
        return yield_to_ancestors(step, consulted);
    }
    if (!(sight != NULL && confirm(step, sight)) &&
        !(tenure_look(&step->session->table, key.key, key.name, &fresh) && confirm(step, &fresh)))
        return back_out(step);
    end_petition(step);
    step->attempt->phase = PHASE_GRANTED;
    return false;
}

static enum lock_result ask_bucket(const struct step *step)
{
    hf_session *s = step->session;
    uint32_t bucket = key_bucket(&s->table, step->request->key.key);
    struct lock_request asked;
    struct request room;

    SET(step->record->has_term, 0);
    record_stamp(step->record);
    if (lock_take_solo(&s->agent, &s->table.buckets[bucket], bucket, step->record,
                       step->entry->record, RECORD_GRANTED))
        return LOCK_GRANTED;
    asked = (struct lock_request){.record = step->entry->record,
                                  .bucket = bucket,
                                  .held = step->attempt->holding.modes,
                                  .caching = CACHE_NEVER,
                                  .may_wait = !step->attempt->is_try,
                                  .holds_locks = s->pool.held > 0,
                                  .eager = step->request->flags & HF_ASYNC};
    return request_contend(s, for_latch(step, &room), &asked, &step->attempt->blocker);
}

/* A try goes to the local lock in any case, for it needs no host to tell it of a rival there. */
static bool ask_local_lock(const struct step *step)
{
    struct attempt *attempt = step->attempt;
    struct named_key key = step->request->key;
    struct tenure_sight sight;
    bool is_allowed = tenure_look(&step->session->table, key.key, key.name, &sight) &&
                      ((attempt->is_holder || attempt->is_admitted ? sight.modes : sight.open) &
                       mode_bit(step->request->mode));
    enum lock_result result;

    if (!is_allowed && !attempt->is_try)
        return petition(step);
    result = ask_bucket(step);
    if (result == LOCK_GRANTED)
        return is_allowed ? check(step, &sight) : back_out(step);
    if (result == LOCK_TIMEOUT || result == LOCK_CANCELED)
        return give_up_on_latch(step, result);
    if (result != LOCK_QUEUED)
        return end_with(step, result);
    end_petition(step);
    return start_sleeping(step, PHASE_QUEUE, attempt->blocker.slot, attempt->blocker.due_ns);
}

static bool ask(const struct step *step)
{
    hf_status obstacle = find_obstacle(step);
    enum lock_result consulted;

    if (obstacle != HF_OK)
        return refuse(step, obstacle);
    /* Backing out may have left the record to the owner of a stuck latch. */
    if (!record_is_free(step->record))
        lock_tidy(&step->session->agent, step->entry->record);
    if (!record_is_free(step->record))
        return pause_asking(step);
    consulted = consult_ancestors(step);
    return consulted == LOCK_GRANTED ? ask_local_lock(step) : yield_to_ancestors(step, consulted);
}

static bool stop_waiting(const struct step *step, enum phase next)
{
    attempt_end_wait(step->session, LOCK_GRANTED);
    step->attempt->phase = next;
    return true;
}

static bool read_answer(const struct step *step)
{
    hf_status obstacle;

    switch (petition_own_state(&step->session->agent)) {
    case PETITION_ADMITTED:
        step->attempt->is_admitted = true;
        return stop_waiting(step, PHASE_ASK);
    case PETITION_BUSY:
        return refuse(step, HF_BUSY);
    case PETITION_DEADLOCK:
        return refuse(step, HF_DEADLOCK);
    case PETITION_FULL:
        return refuse(step, HF_FULL);
    default:
        obstacle = find_obstacle(step);
        return obstacle != HF_OK && refuse(step, obstacle);
    }
}

static bool take_step(const struct step *step)
{
    enum lock_result result;

    switch (step->attempt->phase) {
    case PHASE_ASK:
        return ask(step);
    case PHASE_PETITION:
        return read_answer(step);
    case PHASE_PAUSE:
        return clock_now_ns() >= step->sleeper->due_ns && stop_waiting(step, PHASE_ASK);
    case PHASE_QUEUE:
        result = record_result(step->record);
        if (result == LOCK_GRANTED)
            return stop_waiting(step, PHASE_CHECK);
        if (result != LOCK_QUEUED)
            return end_with(step, result);
        return holding_has_lapsed(step) && refuse(step, HF_LAPSED);
    case PHASE_CHECK:
        record_stamp(step->record);
        return check(step, NULL);
    case PHASE_GRANTED:
        return cluster_time_left_ns(&step->session->table, GET(step->record->term)) == 0 &&
               back_out(step);
    default:
        return false;
    }
}

enum lock_result attempt_advance(hf_session *s, struct request *request, struct entry *entry,
                                 struct sleeper *sleeper, int64_t latch_ns)
{
    const struct attempt *attempt = s->attempt;
    struct step step = {s, s->attempt, request, entry, entry_record(s, entry), sleeper, latch_ns};

    do {
        if (session_is_lost(s))
            return LOCK_LOST;
    } while (take_step(&step));
    return attempt->phase == PHASE_GRANTED  ? LOCK_GRANTED
           : attempt->phase == PHASE_FAILED ? attempt->result
                                            : LOCK_QUEUED;
}
