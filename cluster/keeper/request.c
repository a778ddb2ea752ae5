#include "cluster/keeper/request.h"

#include "cluster/keeper/hosts.h"
#include "cluster/keeper/key.h"
#include "common/mode.h"
#include "shm/cluster/tenure.h"

#include <stdlib.h>

enum {
    POLL_MS = 250,       /* a session that dies rings no bell */
    ADMISSION_MS = 1000, /* after this, an admitted session is taken to be stopped */
    HINT_MS = 2000,
    HINTED_KEYS_MAX = 4000000, /* with so many keys known, hints are ignored */
    /* With fewer tokens left than this, a session may be refused one. */
    TOKENS_RESERVED = 1 << 21,
};

static void request_free(struct request *request)
{
    struct keeper *keeper = request->key->keeper;

    TAILQ_REMOVE(&request->key->requests, request, link);
    keeper->requests[request->id.slot] = NULL;
    keeper->stats.petitions--;
    free(request);
}

static void take_hints(struct keeper *keeper, const struct petition_copy *petition, int64_t now_ns)
{
    const unsigned char *name = petition->names;

    for (uint32_t i = 1; i < petition->name_count && keeper->keys.count < HINTED_KEYS_MAX; i++) {
        struct cluster_key *key;

        name += petition->lengths[i - 1];
        key = key_get(keeper, name, petition->lengths[i]);
        if (key == NULL)
            return;
        key->hinted |= mode_bit(petition->mode);
        key->hinted_until_ns = now_ns + HINT_MS * MILLISECOND_NS;
        key_touch(key);
    }
}

static void request_add(struct keeper *keeper, const struct petition_copy *petition)
{
    struct request *request = malloc(sizeof *request);
    struct cluster_key *key =
        request == NULL ? NULL : key_get(keeper, petition->names, petition->lengths[0]);

    if (key == NULL) {
        free(request);
        petition_answer(keeper->table, &petition->id, PETITION_FULL,
                        "holdfast-etcd is out of memory. Raise its limit");
        return;
    }
    *request = (struct request){
        .key = key,
        .id = petition->id,
        .mode = petition->mode,
        .is_try = petition->is_try,
        .is_holder = petition->is_holder,
        .has_hints = petition->name_count > 1,
    };
    TAILQ_INSERT_TAIL(&key->requests, request, link);
    keeper->requests[petition->id.slot] = request;
    keeper->stats.petitions++;
    key_touch(key);
    take_hints(keeper, petition, cluster_clock_ns());
    if (keeper->observer.petition != NULL)
        keeper->observer.petition(keeper->observer.argument);
}

void request_read(struct keeper *keeper, uint32_t slot)
{
    struct request *known = keeper->requests[slot];
    struct petition_copy petition;
    bool is_live = petition_read(keeper->table, slot, &petition) &&
                   (petition.state == PETITION_POSTED || petition.state == PETITION_ADMITTED);

    if (known != NULL) {
        key_touch(known->key);
        if (is_live && known->id.session == petition.id.session &&
            known->id.serial == petition.id.serial)
            return;
        request_free(known);
    }
    if (is_live)
        request_add(keeper, &petition);
}

void requests_refresh(struct cluster_key *key, int64_t now_ns)
{
    struct request *next;

    for (struct request *request = TAILQ_FIRST(&key->requests); request != NULL; request = next) {
        enum petition_state state = petition_state(key->keeper->table, &request->id);

        next = TAILQ_NEXT(request, link);
        if (state == PETITION_POSTED)
            request->admitted_ns = 0;
        else if (state != PETITION_ADMITTED)
            request_free(request);
        else if (request->admitted_ns == 0)
            request->admitted_ns = now_ns;
    }
    if (!TAILQ_EMPTY(&key->requests))
        key_wake_by(key, now_ns + POLL_MS * MILLISECOND_NS);
}

struct request_modes requests_modes(const struct cluster_key *key, int64_t now_ns)
{
    struct request_modes modes = {0};
    const struct request *request;

    TAILQ_FOREACH (request, &key->requests, link) {
        if (request->admitted_ns == 0 && request->is_try)
            modes.trying |= mode_bit(request->mode);
        else if (request->admitted_ns == 0)
            modes.waiting |= mode_bit(request->mode);
        else if (now_ns - request->admitted_ns < ADMISSION_MS * MILLISECOND_NS)
            modes.admitted |= mode_bit(request->mode);
    }
    return modes;
}

static bool has_tokens(const struct cluster_key *key)
{
    uint64_t range = UINT64_C(1) << TOKEN_COUNTER_BITS;

    return tenure_token(key->keeper->table, key->tenure) % range < range - TOKENS_RESERVED;
}

void requests_admit(struct cluster_key *key, int64_t now_ns)
{
    struct request *request;

    if (key->usable == 0 || !has_tokens(key))
        return;
    TAILQ_FOREACH (request, &key->requests, link) {
        unsigned allowed = request->is_holder ? key->usable : key->open;

        if (request->admitted_ns == 0 && (allowed & mode_bit(request->mode)) != 0) {
            petition_answer(key->keeper->table, &request->id, PETITION_ADMITTED, NULL);
            request->admitted_ns = now_ns;
        }
    }
}

static void tell_blocker(struct request *request, const struct queue_entry *blocker)
{
    const struct keeper *keeper = request->key->keeper;
    const struct host *host;
    const char *name;

    if (entry_id_equals(request->blocker, blocker->id))
        return;
    request->blocker = blocker->id;
    host = host_find(keeper, blocker->id.incarnation);
    name = blocker->id.incarnation == 0 ? "(another program)" : "(a departed host)";
    petition_set_blocker(keeper->table, &request->id, host == NULL ? name : host->value.name);
}

void requests_set_blocker(struct cluster_key *key, const struct queue_entry *blocker)
{
    struct request *request;

    TAILQ_FOREACH (request, &key->requests, link)
        if (request->admitted_ns == 0)
            tell_blocker(request, blocker);
}

void requests_refuse_tries(struct cluster_key *key, unsigned modes,
                           const struct queue_entry *blocker)
{
    struct request *next;

    for (struct request *request = TAILQ_FIRST(&key->requests); request != NULL; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->admitted_ns != 0 || !request->is_try || (mode_bit(request->mode) & modes) == 0)
            continue;
        tell_blocker(request, blocker);
        petition_answer(key->keeper->table, &request->id, PETITION_BUSY, NULL);
        key->keeper->stats.refusals++;
        request_free(request);
    }
}

void requests_refuse_all(struct cluster_key *key)
{
    struct request *next;

    for (struct request *request = TAILQ_FIRST(&key->requests); request != NULL; request = next) {
        next = TAILQ_NEXT(request, link);
        if (petition_answer(key->keeper->table, &request->id, PETITION_FULL, NULL))
            request_free(request);
    }
}

void requests_clear(struct cluster_key *key)
{
    struct request *next;

    for (struct request *request = TAILQ_FIRST(&key->requests); request != NULL; request = next) {
        next = TAILQ_NEXT(request, link);
        request_free(request);
    }
}
