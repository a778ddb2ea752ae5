/* Replays one schedule. A call that may wait gets a thread; all others are made directly. */
#include "tests/support/harness.h"
#include "tests/traces/trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RESULT_SIZE = 4096
};

struct player {
    hf_session *session;
    uint64_t id;
    unsigned depth;
    hf_owner *outermost;
    uint64_t transaction; /* names its outermost transaction; 0 outside one */
    hf_snapshot *snapshot;
    uint64_t parent; /* the id of the session that counts as waiting for it, or 0 */

    bool waiting; /* its thread has yet to be joined */
    pthread_t thread;
    struct call call;
    char name[64];         /* of the call's key */
    uint32_t limit, count; /* of a call for permits; else 0 */
    uint32_t permits[PERMITS_MAX];
    hf_status status;
    char result[128 + 12 * PERMITS_MAX];
    atomic_bool returned;
};

struct replay {
    const struct schedule *schedule;
    hf_session *observer;
    int line;
    struct player players[PLAYERS_MAX];
    uint64_t transaction_count;
    struct row {
        hf_xid xid;
        uint64_t transaction;
    } rows[XIDS_MAX]; /* x1 is the first */
    size_t row_count;
    char result[RESULT_SIZE];
};

#define MISMATCH(replay, ...) test_fail((replay)->schedule->path, (replay)->line, __VA_ARGS__)

static bool is(const char *word, const char *expected)
{
    return word != NULL && strcmp(word, expected) == 0;
}

static const char *status_word(hf_status status)
{
    static const char *const words[] = {
        [HF_OK] = "ok",
        [HF_BUSY] = "busy",
        [HF_CANCELED] = "canceled",
        [HF_DEADLOCK] = "deadlock",
        [HF_NOT_HELD] = "not_held",
    };

    return (size_t)status < COUNT_OF(words) && words[status] ? words[status] : hf_strerror(status);
}

static void expect(const struct replay *replay, size_t player, const char *got, const char *wanted)
{
    if (!is(got, wanted))
        MISMATCH(replay, "%s: %s got %s, not %s", replay->schedule->name,
                 replay->schedule->players[player], got, wanted);
}

static hf_key key_parse(const struct schedule *schedule, struct player *player, const char *word)
{
    uint32_t number = (uint32_t)strtoul(word + 1, NULL, 10);

    switch (word[0]) {
    case 'r':
        return hf_relation(schedule->number, number);
    case 'p':
        return hf_page(schedule->number, number, 0);
    case 't':
        return hf_tuple(schedule->number, number, 0, 0);
    case 'n':
        (void)snprintf(player->name, sizeof player->name, "a name longer than one cell/%u/%u",
                       schedule->number, number);
        return hf_name(player->name);
    default:
        return hf_id_in(schedule->number, number);
    }
}

static struct call call_parse(const struct replay *replay, struct player *player,
                              const char *const *words)
{
    struct call call = {.timeout_ms = HF_FOREVER};

    REQUIRE(words[1] && words[2]);
    call.key = key_parse(replay->schedule, player, words[1]);
    player->limit = player->count = 0;
    if (is(words[0], "acquire")) {
        char *slash;

        player->count = (uint32_t)strtoul(words[2], &slash, 10);
        REQUIRE(*slash == '/' && player->count <= PERMITS_MAX);
        player->limit = (uint32_t)strtoul(slash + 1, NULL, 10);
    }
    for (size_t i = 0; i < COUNT_OF(mode_words); i++)
        if (is(words[2], mode_words[i]))
            call.mode = (hf_mode)(i + 1);
    for (words += 3; *words; words++) {
        if (is(*words, "session"))
            call.flags |= HF_SESSION;
        else if (is(*words, "nowait"))
            call.timeout_ms = 0;
        else if (is(*words, "async"))
            call.flags |= HF_ASYNC;
        else
            MISMATCH(replay, "unknown option %s", *words);
    }
    return call;
}

static void *lock_call(void *argument)
{
    struct player *player = argument;
    const struct call *call = &player->call;

    player->status =
        player->limit != 0
            ? hf_sem_acquire(player->session, call->key, player->limit, player->count,
                             player->permits, call->flags, call->timeout_ms)
            : hf_lock(player->session, call->key, call->mode, call->flags, call->timeout_ms);
    if (player->status == HF_PENDING)
        player->status = session_await_finish(player->session);
    atomic_store(&player->returned, true);
    return NULL;
}

/* A call's status, and the numbers of the permits that it took. */
static const char *result_of(struct player *player)
{
    int used = snprintf(player->result, sizeof player->result, "%s", status_word(player->status));

    for (uint32_t i = 0; i < player->count && player->status == HF_OK; i++)
        used += snprintf(player->result + used, sizeof player->result - (size_t)used, "%c%u",
                         i == 0 ? ':' : ',', player->permits[i]);
    return player->result;
}

/* NULL if the call goes on in a thread. */
static const char *play_lock(struct player *player, struct call call)
{
    player->call = call;
    if (call.timeout_ms == 0) {
        lock_call(player);
        return result_of(player);
    }
    atomic_store(&player->returned, false);
    player->waiting = true;
    REQUIRE(pthread_create(&player->thread, NULL, lock_call, player) == 0);
    return NULL;
}

static void wait_ends(struct replay *replay, size_t index, const char *wanted, bool with_permits)
{
    struct player *player = &replay->players[index];
    struct backoff backoff = {0};

    REQUIRE(player->waiting);
    while (!atomic_load(&player->returned))
        if (!backoff_pause(&backoff))
            expect(replay, index, "waits", wanted);
    REQUIRE(pthread_join(player->thread, NULL) == 0);
    player->waiting = false;
    expect(replay, index, with_permits ? result_of(player) : status_word(player->status), wanted);
}

static hf_status play_begin(struct replay *replay, struct player *player)
{
    hf_status status = hf_begin(player->session);

    if (player->depth++ == 0) {
        player->outermost = hf_owner_current(player->session);
        player->transaction = ++replay->transaction_count;
    }
    return status;
}

static hf_status play_end(struct player *player, bool commit)
{
    if (--player->depth == 0) {
        player->transaction = 0;
        player->snapshot = NULL;
    }
    return commit ? hf_commit(player->session) : hf_abort(player->session);
}

static void play_open(struct replay *replay, size_t index, const char *const *words)
{
    const struct schedule *schedule = replay->schedule;
    struct player *player = &replay->players[index];
    hf_options options = {.size = sizeof options, .label = schedule->players[index]};

    for (size_t i = 0; i < schedule->player_count && is(words[0], "open"); i++) {
        if (is(words[1], schedule->players[i])) {
            options.parent = hf_session_handle(replay->players[i].session);
            options.flags = is(words[2], "detached") ? HF_DETACHED : 0;
            player->parent = options.flags == 0 ? replay->players[i].id : 0;
        }
    }
    ASSERT_OK(hf_open(&options, &player->session));
    player->id = hf_session_id(player->session);
}

static void play_disconnect(struct replay *replay, struct player *player)
{
    for (size_t i = 0; i < replay->schedule->player_count; i++)
        if (replay->players[i].parent == player->id)
            replay->players[i].parent = player->parent;
    hf_disconnect(player->session);
    *player = (struct player){0};
}

static const char *play_xid(struct replay *replay, struct player *player)
{
    hf_xid xid;
    size_t row = 0;

    ASSERT_OK(hf_xid_assign(player->session, &xid));
    while (row < replay->row_count && replay->rows[row].xid != xid)
        row++;
    REQUIRE(row < XIDS_MAX);
    if (row == replay->row_count)
        replay->rows[replay->row_count++] = (struct row){xid, player->transaction};
    (void)snprintf(replay->result, RESULT_SIZE, "x%zu", row + 1);
    return replay->result;
}

static const char *play_status(const struct replay *replay, struct player *player, const char *name)
{
    static const char *const words[] = {"",        "running",   "committed",
                                        "aborted", "abandoned", "forgotten"};
    size_t row = strtoul(name + 1, NULL, 10) - 1;
    hf_xid_state state;

    REQUIRE(row < replay->row_count);
    ASSERT_OK(hf_xid_status(player->session, replay->rows[row].xid, &state));
    return words[state];
}

/* The outermost transaction owns the snapshot, so that it outlives an inner one. */
static hf_status play_snapshot(struct player *player)
{
    hf_owner *current = hf_owner_current(player->session);

    ASSERT_OK(hf_owner_switch(player->session, player->outermost));
    ASSERT_OK(hf_snapshot_take(player->session, &player->snapshot));
    return hf_owner_switch(player->session, current);
}

/* Asks directly, and also works the answer out from the id's state. */
static bool row_is_visible(const struct replay *replay, const struct player *player,
                           hf_snapshot *snapshot, size_t index)
{
    const struct row *row = &replay->rows[index];
    hf_xid_state state;

    ASSERT_OK(hf_xid_status(player->session, row->xid, &state));
    bool own = state == HF_XID_RUNNING && row->transaction == player->transaction;
    bool visible = !hf_snapshot_running(snapshot, row->xid) && (own || state == HF_XID_COMMITTED);
    if (hf_snapshot_visible(snapshot, row->xid) != (visible ? HF_VISIBLE : HF_INVISIBLE))
        MISMATCH(replay, "hf_snapshot_visible and hf_snapshot_running disagree on x%zu", index + 1);
    return visible;
}

static const char *play_read(struct replay *replay, struct player *player)
{
    hf_snapshot *snapshot = player->snapshot;
    FILE *text = fmemopen(replay->result, RESULT_SIZE, "w");
    const char *separator = "";

    REQUIRE(text != NULL);
    if (snapshot == NULL)
        ASSERT_OK(hf_snapshot_take(player->session, &snapshot));
    for (size_t first = 0, end; first < replay->row_count; first = end + 1) {
        for (end = first; end < replay->row_count && row_is_visible(replay, player, snapshot, end);)
            end++;
        if (end == first)
            continue;
        (void)fprintf(text, "%sx%zu", separator, first + 1);
        if (end > first + 1)
            (void)fprintf(text, "-%zu", end);
        separator = ",";
    }
    REQUIRE(fclose(text) == 0);
    if (player->snapshot == NULL)
        hf_snapshot_release(snapshot);
    return separator[0] ? replay->result : "none";
}

/* The steps whose result is a status. */
static hf_status play_plain(struct replay *replay, struct player *player, const char *const *words)
{
    if (is(words[0], "begin"))
        return play_begin(replay, player);
    if (is(words[0], "commit") || is(words[0], "abort"))
        return play_end(player, is(words[0], "commit"));
    if (is(words[0], "unlock_all"))
        return hf_unlock_all(player->session);
    if (is(words[0], "snapshot"))
        return play_snapshot(player);
    if (is(words[0], "unlock") || is(words[0], "release")) {
        struct call call = call_parse(replay, player, words);
        return hf_unlock(player->session, call.key, call.mode,
                         is(words[0], "unlock") ? HF_SESSION : 0);
    }
    if (is(words[0], "return")) {
        struct call call = call_parse(replay, player, words);
        return hf_sem_release(player->session, call.key, (uint32_t)strtoul(words[2], NULL, 10),
                              call.flags);
    }
    if (is(words[0], "cancel"))
        hf_cancel(player->session);
    else if (is(words[0], "disconnect"))
        play_disconnect(replay, player);
    else if (!is(words[0], "open"))
        MISMATCH(replay, "unknown step %s", words[0]);
    return HF_OK;
}

static const char *play(struct replay *replay, const struct step *step)
{
    struct player *player = &replay->players[step->player];

    if (player->session == NULL)
        play_open(replay, step->player, step->words);
    REQUIRE(player->waiting == is(step->words[0], "cancel"));
    if (is(step->words[0], "lock") || is(step->words[0], "acquire"))
        return play_lock(player, call_parse(replay, player, step->words));
    if (is(step->words[0], "holds")) {
        struct call call = call_parse(replay, player, step->words);
        return hf_holds(player->session, call.key, call.mode) ? "yes" : "no";
    }
    if (is(step->words[0], "xid"))
        return play_xid(replay, player);
    if (is(step->words[0], "status"))
        return play_status(replay, player, step->words[1]);
    if (is(step->words[0], "read"))
        return play_read(replay, player);
    return status_word(play_plain(replay, player, step->words));
}

/* Whether the waiter has just the recorded blockers. Leaves those that it has in result. */
static bool blockers_match(struct replay *replay, const struct effect *effect)
{
    const struct player *waiter = &replay->players[effect->player];
    uint64_t ids[PLAYERS_MAX];
    size_t count, known = 0, length = 0;
    bool match = true;

    if (atomic_load(&waiter->returned))
        expect(replay, effect->player, status_word(waiter->status), "waits");
    ASSERT_OK(hf_blockers(replay->observer, waiter->id, ids, PLAYERS_MAX, &count));
    REQUIRE(count <= PLAYERS_MAX);
    replay->result[0] = '\0';
    for (size_t other = 0; other < replay->schedule->player_count; other++) {
        bool blocks = false;

        for (size_t i = 0; i < count; i++)
            blocks |= ids[i] == replay->players[other].id;
        match &= blocks == effect->blockers[other];
        known += blocks;
        if (blocks)
            length += (size_t)snprintf(replay->result + length, RESULT_SIZE - length, " %.16s",
                                       replay->schedule->players[other]);
    }
    return match && known == count;
}

static void settle(struct replay *replay, const struct step *step)
{
    struct backoff backoff = {0};
    size_t unlisted = 0;

    for (const struct effect *effect = step->effects; effect; effect = effect->next)
        if (effect->result)
            wait_ends(replay, effect->player, effect->result, true);
    for (size_t i = 0; i < replay->schedule->player_count; i++)
        unlisted += replay->players[i].waiting;
    for (const struct effect *effect = step->effects; effect; effect = effect->next)
        unlisted -= !effect->result;
    REQUIRE(unlisted == 0);

    /* All must match in one round: before a reordering, some match by chance. */
    for (const struct effect *effect = step->effects; effect;) {
        if (effect->result || blockers_match(replay, effect))
            effect = effect->next;
        else if (backoff_pause(&backoff))
            effect = step->effects;
        else
            MISMATCH(replay, "%s: the blockers of %s are:%s", replay->schedule->name,
                     replay->schedule->players[effect->player], replay->result);
    }
}

static bool has_child(const struct replay *replay, const struct player *player)
{
    for (size_t i = 0; i < replay->schedule->player_count; i++)
        if (player->id != 0 && replay->players[i].parent == player->id)
            return true;
    return false;
}

/* Disconnects whoever waits neither for a request nor for a child. True once nobody is left. */
static bool dismiss_idle(struct replay *replay)
{
    bool all = true;

    for (size_t i = 0; i < replay->schedule->player_count; i++) {
        struct player *player = &replay->players[i];

        if (player->waiting && atomic_load(&player->returned))
            wait_ends(replay, i, "ok", false);
        if (player->waiting || has_child(replay, player))
            all = false;
        else
            play_disconnect(replay, player);
    }
    return all;
}

void schedule_replay(const struct schedule *schedule, hf_session *observer)
{
    struct replay replay = {.schedule = schedule, .observer = observer};
    struct backoff backoff = {0};

    for (const struct step *step = schedule->steps; step; step = step->next) {
        replay.line = step->line;
        const char *result = play(&replay, step);

        if (result != NULL) {
            expect(&replay, step->player, result, step->result);
        } else if (is(step->result, "reorders")) {
            const struct player *closer = &replay.players[step->player];

            REQUIRE(step->next == NULL);
            WAIT_UNTIL(atomic_load(&closer->returned) ||
                       session_blocker_count(observer, closer->id) > 0);
            break;
        } else if (!is(step->result, "waits")) {
            wait_ends(&replay, step->player, step->result, true);
        }
        settle(&replay, step);
    }
    replay.line = schedule->end_line;
    while (!dismiss_idle(&replay))
        if (!backoff_pause(&backoff))
            MISMATCH(&replay, "%s: some sessions wait for ever", schedule->name);
}
