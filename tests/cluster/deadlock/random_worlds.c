/* Random clusters, searched by their hosts and by a naive checker that sees all of them at once. */
#include "cluster/deadlock/encoding.h"
#include "common/mode.h"
#include "tests/cluster/deadlock/world.h"
#include "tests/support/harness.h"

enum {
    WORLDS = SANITIZED ? 300 : 2500,
    PERMITS = 3,
};

static unsigned short seed[3];

static int below(int limit)
{
    return (int)(nrand48(seed) % limit);
}

static unsigned random_mode(void)
{
    static const unsigned common[] = {MODE_SHARE, MODE_EXCLUSIVE, MODE_ROW_EXCLUSIVE};

    return below(3) == 0 ? 1 + (unsigned)below(MODE_LAST) : common[below(3)];
}

static bool sets_conflict(unsigned a, unsigned b)
{
    for (unsigned mode = 1; mode <= MODE_LAST; mode++)
        if ((a & mode_bit(mode)) != 0 && (b & mode_conflicts(mode)) != 0)
            return true;
    return false;
}

static bool entry_blocks(const struct view_entry *ahead, const struct view_entry *entry)
{
    return (ahead->incarnation == 0 || ahead->incarnation != entry->incarnation) &&
           sets_conflict(ahead->modes, entry->modes);
}

/* The naive checker. It lets happen whatever can, until nothing more does. */
struct naive {
    const struct world *world;
    int64_t newest; /* later petitions are left out */
    bool finished[WORLD_SESSIONS];
    bool entry_granted[WORLD_KEYS][WORLD_ENTRIES];
    bool entry_waits[WORLD_KEYS][WORLD_ENTRIES];
    bool entry_is_gone[WORLD_KEYS][WORLD_ENTRIES];
};

static bool host_uses(const struct naive *naive, uint64_t host, int key, unsigned granted,
                      unsigned wanted)
{
    const struct world *world = naive->world;

    for (const struct world_hold *at = world->holds; at < world->holds + world->hold_count; at++)
        if (at->key == key && (uint64_t)world->sessions[at->session].host == host &&
            !at->has_lapsed && !naive->finished[at->session] &&
            sets_conflict(mode_bit(at->mode) & granted, wanted))
            return true;
    for (int i = 0; i < world->session_count; i++)
        if (world->sessions[i].key == key && (uint64_t)world->sessions[i].host == host &&
            !world->sessions[i].is_petition && !naive->finished[i] &&
            sets_conflict(mode_bit(world->sessions[i].mode) & granted, wanted))
            return true;
    return false;
}

static bool entry_can_go(const struct naive *naive, int key, const struct view_entry *entry,
                         int place)
{
    for (int i = 0; i < place; i++) {
        const struct view_entry *ahead = &naive->world->keys[key].entries[i];

        if (naive->entry_is_gone[key][i] || !entry_blocks(ahead, entry))
            continue;
        if (naive->entry_waits[key][i]
                ? !naive->entry_granted[key][i]
                : host_uses(naive, ahead->incarnation, key, ahead->modes, entry->modes))
            return false;
    }
    return true;
}

static bool host_can_get(const struct naive *naive, const struct world_session *waiter)
{
    const struct world_key *key = &naive->world->keys[waiter->key];
    struct view_entry next = {(uint64_t)waiter->host, 0, mode_bit(waiter->mode), false};

    for (int i = key->entry_count; i-- > 0;) {
        if (key->entries[i].incarnation != next.incarnation ||
            !naive->entry_waits[waiter->key][i] || naive->entry_is_gone[waiter->key][i])
            continue;
        if (!naive->entry_granted[waiter->key][i] || (key->entries[i].modes & next.modes) != 0)
            return naive->entry_granted[waiter->key][i];
        break;
    }
    return entry_can_go(naive, waiter->key, &next, key->entry_count);
}

static bool request_can_go(const struct naive *naive, int session)
{
    const struct world *world = naive->world;
    const struct world_session *waiter = &world->sessions[session];
    unsigned taken = 0;

    if (waiter->key == NOBODY || (waiter->is_petition && waiter->since > naive->newest))
        return true;

    enum world_kind kind = world->keys[waiter->key].kind;

    for (const struct world_hold *at = world->holds; at < world->holds + world->hold_count; at++) {
        int exempt = session;

        if (at->key != waiter->key || world->sessions[at->session].host != waiter->host ||
            naive->finished[at->session])
            continue;
        while (kind != WORLD_XID && exempt != NOBODY && exempt != at->session)
            exempt = world->sessions[exempt].parent;
        if (kind == WORLD_SEMAPHORE)
            taken += at->mode < waiter->limit;
        else if (exempt != at->session && sets_conflict(mode_bit(at->mode), mode_bit(waiter->mode)))
            return false;
    }
    if (kind == WORLD_SEMAPHORE)
        return taken + waiter->mode <= waiter->limit;
    return !waiter->is_petition || host_can_get(naive, waiter);
}

static bool naive_is_deadlocked(const struct world *world, int64_t newest)
{
    struct naive naive = {.world = world, .newest = newest};
    bool has_changed = true;

    for (int key = 0; key < world->key_count; key++) {
        const struct view_entry *entries = world->keys[key].entries;

        for (int i = 0; i < world->keys[key].entry_count; i++) {
            for (int j = 0; j < i; j++)
                naive.entry_waits[key][i] |=
                    !naive.entry_is_gone[key][j] && entry_blocks(&entries[j], &entries[i]);
            naive.entry_is_gone[key][i] = naive.entry_waits[key][i] && entries[i].is_try;
        }
    }
    while (has_changed) {
        has_changed = false;
        for (int key = 0; key < world->key_count; key++)
            for (int i = 0; i < world->keys[key].entry_count; i++)
                if (!naive.entry_granted[key][i] &&
                    entry_can_go(&naive, key, &world->keys[key].entries[i], i))
                    has_changed = naive.entry_granted[key][i] = true;
        for (int i = world->session_count; i-- > 0;) {
            bool finishes = !naive.finished[i] && request_can_go(&naive, i);

            for (int child = 0; child < world->session_count; child++)
                finishes &= world->sessions[child].parent != i || naive.finished[child];
            if (finishes)
                has_changed = naive.finished[i] = true;
        }
    }
    for (int i = 0; i < world->session_count; i++)
        if (!naive.finished[i])
            return true;
    return false;
}

/* Sessions begin to wait in the order of their numbers. */
static void naive_find_victims(struct world *world)
{
    for (int i = 0; i < world->session_count; i++) {
        struct world_session *session = &world->sessions[i];

        if (session->is_petition && naive_is_deadlocked(world, session->since)) {
            session->key = NOBODY;
            session->failures++;
        }
    }
}

static unsigned modes_of(const struct world_key *key, int host)
{
    unsigned modes = 0;

    for (int i = 0; i < key->entry_count; i++)
        modes |= key->entries[i].incarnation == (uint64_t)host ? key->entries[i].modes : 0;
    return modes;
}

/* Before any entry waits. False if another host has a conflicting mode. */
static bool grant_to_host(struct world *world, int index, int host, unsigned mode)
{
    struct world_key *key = &world->keys[index];

    for (int other = 1; other <= WORLD_HOSTS; other++)
        if (other != host && sets_conflict(modes_of(key, other), mode_bit(mode)))
            return false;
    if (modes_of(key, host) == 0)
        world_entry(world, index, host, 0);
    for (int i = 0; i < key->entry_count; i++)
        key->entries[i].modes |= key->entries[i].incarnation == (uint64_t)host ? mode_bit(mode) : 0;
    return true;
}

static void add_random_hold(struct world *world, int session, int key)
{
    int host = world->sessions[session].host;
    enum world_kind kind = world->keys[key].kind;
    unsigned mode = kind == WORLD_SEMAPHORE ? (unsigned)below(PERMITS) : random_mode();
    bool has_lapsed = kind == WORLD_CLUSTER && below(12) == 0;

    for (const struct world_hold *at = world->holds; at < world->holds + world->hold_count; at++)
        if (at->key == key && world->sessions[at->session].host == host &&
            (kind == WORLD_SEMAPHORE ? at->mode == mode
                                     : sets_conflict(mode_bit(at->mode), mode_bit(mode))))
            return;
    if (kind == WORLD_CLUSTER && !has_lapsed && !grant_to_host(world, key, host, mode))
        return;
    world_hold(world, session, key, mode);
    world->holds[world->hold_count - 1].has_lapsed = has_lapsed;
}

static void add_random_wait(struct world *world, int index, int key)
{
    struct world_session *session = &world->sessions[index];
    unsigned modes = modes_of(&world->keys[key], session->host);
    unsigned mode = random_mode();

    if (world->keys[key].kind == WORLD_SEMAPHORE) {
        session->limit = 1 + (unsigned)below(PERMITS);
        mode = 1 + (unsigned)below((int)session->limit);
    }
    if (world->keys[key].kind != WORLD_CLUSTER ||
        ((modes & mode_bit(mode)) != 0 && below(2) == 0)) {
        world_wait(world, index, key, mode);
        if (naive_is_deadlocked(world, 0))
            session->key = NOBODY; /* holdfastd's victim */
        return;
    }
    world_petition(world, index, key, mode);
    if (world->keys[key].entry_count > WORLD_ENTRIES - 2)
        return;
    if (below(10) == 0)
        world_entry(world, key, 0, mode_bit(MODE_LAST));
    if (below(5) != 0)
        world_entry(world, key, session->host, modes | mode_bit(mode))->is_try = below(10) == 0;
}

/* If is_ordered, a session waits only for a key after all that it holds, and none is nested. */
static struct world *random_world(int number, bool is_ordered)
{
    struct world *world = world_new();
    int last_held[WORLD_SESSIONS];

    seed[0] = (unsigned short)number;
    seed[1] = seed[2] = 1;

    int hosts = 1 + below(WORLD_HOSTS);
    int keys = 2 + below(6);
    int sessions = 2 + below(14);

    for (int i = 0; i < keys; i++)
        world_key(world, below(2) == 0 ? WORLD_CLUSTER : (enum world_kind)below(WORLD_CLUSTER),
                  (char[]){(char)('k' + i), '\0'});
    for (int i = 0; i < sessions; i++) {
        int parent = !is_ordered && i > 0 && below(5) == 0 ? below(i) : NOBODY;

        world_session(world, parent != NOBODY ? world->sessions[parent].host : 1 + below(hosts),
                      parent);
        last_held[i] = is_ordered ? below(keys - 1) : keys - 1;
        for (int holds = below(4); holds > 0; holds--)
            add_random_hold(world, i, below(last_held[i] + 1));
    }
    for (int key = 0; key < keys; key++)
        if (world->keys[key].kind == WORLD_CLUSTER)
            grant_to_host(world, key, 1 + below(hosts), random_mode()); /* only cached */
    for (int i = 0; i < sessions; i++)
        if (below(6) != 0)
            add_random_wait(world, i,
                            is_ordered ? last_held[i] + 1 + below(keys - 1 - last_held[i])
                                       : below(keys));
    return world;
}

TEST(the_hosts_pick_the_victims_of_the_naive_checker)
{
    int victims = 0;
    int spared = 0;

    for (int number = 0; number < WORLDS; number++) {
        struct world *world = random_world(number, false);
        struct world *expected = random_world(number, false);

        naive_find_victims(expected);
        /* Each host publishes before any acts, as happens when all the waits are equally old. */
        for (int host = 1; host <= WORLD_HOSTS; host++)
            world_scan(world, host);
        for (int host = 1; host <= WORLD_HOSTS; host++)
            search_clear(&world->hosts[host].search);
        world_run(world);
        for (int i = 0; i < world->session_count; i++)
            if (world->sessions[i].failures != expected->sessions[i].failures)
                FAIL("world %d: session %d failed %d times, not %d: %s", number, i + 1,
                     world->sessions[i].failures, expected->sessions[i].failures, world->last_text);
        victims += world_failures(world);
        spared += world_failures(world) == 0;
        world_free(world);
        world_free(expected);
    }
    ck_assert_int_gt(victims, WORLDS / 4);
    ck_assert_int_gt(spared, WORLDS / 4);
}

TEST(no_deadlock_is_left_in_whatever_order_the_hosts_scan)
{
    for (int number = 0; number < WORLDS / 2; number++) {
        struct world *world = random_world(number, false);
        bool was_deadlocked = naive_is_deadlocked(world, INT64_MAX);

        for (int scans = below(12); scans > 0; scans--)
            world_scan(world, 1 + below(WORLD_HOSTS));
        world_run(world);
        if (naive_is_deadlocked(world, INT64_MAX) || was_deadlocked != (world_failures(world) > 0))
            FAIL("world %d has %d victims", number, world_failures(world));
        world_free(world);
    }
}

TEST(ordered_locking_has_no_victim_and_writes_once)
{
    int writes = 0;

    for (int number = 0; number < WORLDS / 2; number++) {
        struct world *world = random_world(number, true);

        world_run(world);
        if (world_failures(world) != 0)
            FAIL("world %d: %s", number, world->last_text);
        for (int host = 1; host <= WORLD_HOSTS; host++) {
            REQUIRE(world->hosts[host].writes <= 1);
            writes += world->hosts[host].writes;
        }
        world_free(world);
    }
    ck_assert_int_gt(writes, WORLDS / 20);
}

/* A digit is changed most often, since that leaves JSON that has to be checked for sense. */
static void damage(char *text)
{
    static const char others[] = "[],\"-%{}e.";
    size_t length = strlen(text);

    for (int changes = 1 + below(3); changes > 0;) {
        char *place = &text[below((int)length)];

        if (*place >= '0' && *place <= '9')
            *place = (char)('0' + below(10));
        else if (below(20) == 0)
            *place = others[below(sizeof others)];
        else
            continue;
        changes--;
    }
}

TEST(a_damaged_report_is_refused_or_searched_safely)
{
    int results[DECODE_NO_MEMORY + 1] = {0};

    for (int number = 0; number < WORLDS; number++) {
        struct world *world = random_world(number, false);

        for (int host = 1; host <= 2; host++) {
            struct report report = {0};
            char *text;

            world_scan(world, host);
            text = world->hosts[host].published;
            if (text == NULL)
                continue;
            damage(text);
            results[report_decode(&report, text, strlen(text))]++;
            report_clear(&report);
        }
        for (int scans = 0; scans < 4; scans++)
            world_scan(world, 3 + scans % 2);
        world_free(world);
    }
    ck_assert_int_gt(results[DECODE_OK], WORLDS / 10);
    ck_assert_int_gt(results[DECODE_MALFORMED], WORLDS / 10);
    ck_assert_int_eq(results[DECODE_NO_MEMORY], 0);
}
