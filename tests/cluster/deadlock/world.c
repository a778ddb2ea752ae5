#include "tests/cluster/deadlock/world.h"

#include "cluster/deadlock/encoding.h"
#include "cluster/deadlock/prune.h"
#include "tests/support/harness.h"

#include <stdio.h>

struct world *world_new(void)
{
    struct world *world = calloc(1, sizeof *world);

    REQUIRE(world != NULL);
    return world;
}

void world_free(struct world *world)
{
    for (int host = 1; host <= WORLD_HOSTS; host++) {
        search_clear(&world->hosts[host].search);
        free(world->hosts[host].published);
    }
    free(world);
}

int world_key(struct world *world, enum world_kind kind, const char *name)
{
    struct world_key *key = &world->keys[world->key_count];

    REQUIRE(world->key_count < WORLD_KEYS);
    key->kind = kind;
    snprintf(key->name, sizeof key->name, "%s", name);
    return world->key_count++;
}

int world_session(struct world *world, int host, int parent)
{
    REQUIRE(world->session_count < WORLD_SESSIONS);
    world->sessions[world->session_count] =
        (struct world_session){.host = host, .parent = parent, .key = NOBODY, .label = "job"};
    return world->session_count++;
}

void world_hold(struct world *world, int session, int key, unsigned mode)
{
    REQUIRE(world->hold_count < WORLD_HOLDS);
    world->holds[world->hold_count++] = (struct world_hold){session, key, mode, false};
}

void world_wait(struct world *world, int session, int key, unsigned mode)
{
    struct world_session *waiter = &world->sessions[session];

    waiter->key = key;
    waiter->mode = mode;
    waiter->since = ++world->clock;
    waiter->is_petition = false;
}

void world_petition(struct world *world, int session, int key, unsigned mode)
{
    world_wait(world, session, key, mode);
    world->sessions[session].is_petition = true;
}

struct view_entry *world_entry(struct world *world, int key, int host, unsigned modes)
{
    struct world_key *queue = &world->keys[key];

    REQUIRE(queue->entry_count < WORLD_ENTRIES);
    queue->entries[queue->entry_count] =
        (struct view_entry){(uint64_t)host, ++world->clock, modes, false};
    return &queue->entries[queue->entry_count++];
}

static size_t queue_of(const void *name, size_t length, struct view_entry *out, size_t room,
                       void *argument)
{
    const struct world *world = argument;

    for (const struct world_key *key = world->keys; key < world->keys + world->key_count; key++) {
        if (key->kind == WORLD_CLUSTER && strlen(key->name) == length &&
            memcmp(key->name, name, length) == 0) {
            REQUIRE(room >= WORLD_ENTRIES);
            memcpy(out, key->entries, sizeof key->entries);
            return (size_t)key->entry_count;
        }
    }
    return 0;
}

static const char *host_name(uint64_t incarnation, void *argument)
{
    static const char *const names[] = {NULL, "a", "b", "c", "d"};

    (void)argument;
    return incarnation <= WORLD_HOSTS ? names[incarnation] : NULL;
}

static int compare_serials(const void *left, const void *right)
{
    const struct report_request *a = left;
    const struct report_request *b = right;

    return (a->serial > b->serial) - (a->serial < b->serial);
}

static int compare_permits(const void *left, const void *right)
{
    return (int)((const struct report_hold *)left)->permit -
           (int)((const struct report_hold *)right)->permit;
}

static void add_requests(const struct world *world, int host, int key, enum queue_kind kind,
                         struct report *out)
{
    uint32_t first = out->requests.count;

    for (int i = 0; i < world->session_count; i++) {
        const struct world_session *session = &world->sessions[i];
        struct report_request request = {.serial = (uint64_t)session->since,
                                         .since_us = session->is_petition ? session->since : 0,
                                         .session = (uint32_t)i};

        if (session->host != host || session->key != key)
            continue;
        if (kind == QUEUE_SEMAPHORE) {
            request.limit = session->limit;
            request.count = session->mode;
        } else {
            request.mode = (uint8_t)session->mode;
        }
        if (session->is_petition == (kind == QUEUE_CLUSTER))
            ARRAY_ADD(out->requests, &out->failed, request);
        else if (kind == QUEUE_CLUSTER)
            ARRAY_ADD(out->holds, &out->failed,
                      (struct report_hold){request.session, 0, 0, request.mode, HOLD_AWAITED});
    }
    if (out->requests.count > first)
        qsort(&out->requests.at[first], out->requests.count - first, sizeof *out->requests.at,
              compare_serials);
}

static void add_holds(const struct world *world, int host, int key, enum queue_kind kind,
                      struct report *out)
{
    uint32_t first = out->holds.count;

    for (const struct world_hold *at = world->holds; at < world->holds + world->hold_count; at++) {
        struct report_hold hold = {(uint32_t)at->session, 0, 0, (uint8_t)at->mode,
                                   at->has_lapsed && kind == QUEUE_CLUSTER ? HOLD_LAPSED
                                                                           : HOLD_PLAIN};

        if (kind == QUEUE_SEMAPHORE)
            hold = (struct report_hold){hold.session, at->mode, 1, 0, HOLD_PLAIN};
        if (at->key == key && world->sessions[at->session].host == host)
            ARRAY_ADD(out->holds, &out->failed, hold);
    }
    if (kind == QUEUE_SEMAPHORE && out->holds.count > first)
        qsort(&out->holds.at[first], out->holds.count - first, sizeof *out->holds.at,
              compare_permits);
}

static void add_queue(const struct world *world, int host, int index, enum queue_kind kind,
                      struct report *out)
{
    static struct key_entries entries;
    const struct world_key *key = &world->keys[index];
    size_t length = strlen(key->name);
    struct report_queue queue = {
        .kind = kind,
        .key = key_make(KEY_NAME, 0, (key->kind == WORLD_CLUSTER ? KEY_CLUSTER_FLAG : 0) | length),
        .name = (unsigned char *)key->name,
        .name_length = (uint32_t)length,
    };

    if (key->kind == WORLD_XID)
        queue = (struct report_queue){.key = key_make(KEY_XID, 7, 0), .name = queue.name};
    if (kind == QUEUE_CLUSTER) {
        key_entries_read(&entries, &(struct cluster_source){queue_of, host_name, (void *)world},
                         key->name, length);
        queue.entry = key_entries_waiting(&entries, (uint64_t)host);
    }
    add_holds(world, host, index, kind, out);
    add_requests(world, host, index, kind, out);
    report_end_queue(out, queue);
}

/* A session's id is its number + 1, and its slot is its number. */
void world_report(const struct world *world, int host, struct report *out)
{
    out->incarnation = (uint64_t)host;
    for (int i = 0; i < world->session_count; i++) {
        struct report_session session = {
            {(uint64_t)i + 1, 100 + i, ""}, (uint32_t)world->sessions[i].parent, (uint32_t)i};

        memcpy(session.party.label, world->sessions[i].label, LABEL_SIZE);
        ARRAY_ADD(out->sessions, &out->failed, session);
    }
    for (int i = 0; i < world->key_count; i++) {
        if (world->keys[i].kind == WORLD_CLUSTER)
            add_queue(world, host, i, QUEUE_CLUSTER, out);
        add_queue(world, host, i,
                  world->keys[i].kind == WORLD_SEMAPHORE ? QUEUE_SEMAPHORE : QUEUE_LOCK, out);
    }
}

static struct world_session *session_of(struct world *world, const struct request_origin *origin)
{
    return &world->sessions[origin->report->sessions.at[origin->request->session].slot];
}

static bool is_alive(const struct request_origin *waiter, void *argument)
{
    return !session_of(argument, waiter)->is_dead;
}

static void fail_victim(const struct request_origin *victim, const char *text, void *argument)
{
    struct world *world = argument;

    REQUIRE(session_of(world, victim)->is_petition);
    session_of(world, victim)->failures++;
    session_of(world, victim)->key = NOBODY;
    snprintf(world->last_text, sizeof world->last_text, "%s", text);
}

static bool move(const struct request_origin *waiter, const struct request_origin *ahead_of,
                 void *argument)
{
    REQUIRE(waiter->queue == ahead_of->queue && waiter->queue->kind != QUEUE_CLUSTER);
    session_of(argument, waiter)->moves++;
    return true;
}

static void publish(struct world_host *host, char *text)
{
    host->writes += text == NULL || host->published == NULL ? text != host->published
                                                            : strcmp(text, host->published) != 0;
    free(host->published);
    host->published = text;
}

void world_scan(struct world *world, int host)
{
    struct report whole = {0};
    struct report own = {0};
    struct report stored[WORLD_HOSTS + 1] = {0};
    const struct report *reports[WORLD_HOSTS];
    struct cluster_source source = {queue_of, host_name, world};
    struct search_input input = {&own, reports, WORLD_HOSTS, &source, 0, ++world->clock};

    for (int i = 1; i <= WORLD_HOSTS; i++) {
        const char *text = world->hosts[i].published;

        if (text != NULL)
            report_decode(&stored[i], text, strlen(text));
        stored[i].incarnation = (uint64_t)i;
        reports[i - 1] = i == host ? &own : &stored[i];
    }
    input.stored_question = stored[host].question;
    world_report(world, host, &whole);
    REQUIRE(report_prune(&whole, REPORT_SESSIONS_MAX, &own) && report_is_sound(&own));
    REQUIRE(search_run(&world->hosts[host].search, &input,
                       &(struct search_actions){is_alive, fail_victim, move, world}));
    publish(&world->hosts[host], own.holds.count > 0 ? report_encode(&own) : NULL);
    report_clear(&whole);
    report_clear(&own);
    for (int i = 1; i <= WORLD_HOSTS; i++)
        report_clear(&stored[i]);
}

void world_run(struct world *world)
{
    for (int idle_rounds = 0; idle_rounds < 4; idle_rounds++) {
        int failures = world_failures(world);

        for (int host = 1; host <= WORLD_HOSTS; host++)
            world_scan(world, host);
        if (world_failures(world) != failures)
            idle_rounds = 0;
    }
}

int world_failures(const struct world *world)
{
    int failures = 0;

    for (int i = 0; i < world->session_count; i++)
        failures += world->sessions[i].failures;
    return failures;
}
