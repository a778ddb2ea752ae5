#include "daemon/config/keys.h"

#include "daemon/base/log.h"
#include "daemon/config/spelling.h"
#include "daemon/config/values.h"

#include <inttypes.h>
#include <strings.h>

enum form {
    FORM_COUNT,
    FORM_DURATION, /* off is allowed if least is 0 */
    FORM_SWITCH,
    FORM_USERS,
    FORM_GROUPS,
    FORM_ADDRESS,
};

enum {
    DAY_MS = 86400000,
    DEFAULT_LOG_LOCK_WAITS_MS = 1000,
    IDS_A_LINE = 8,
};

#define AT(field) offsetof(struct settings, field)

static const struct key {
    const char *name;
    size_t offset;
    enum form form;
    uint32_t least, most;
} keys[] = {
    {"max_sessions", AT(geometry.max_sessions), FORM_COUNT, 1, MAX_SESSIONS_LIMIT},
    {"max_locks", AT(geometry.max_locks), FORM_COUNT, MAX_LOCKS_LEAST, MAX_LOCKS_LIMIT},
    {"relext_slots", AT(geometry.relext_slots), FORM_COUNT, 1, RELEXT_SLOTS_LIMIT},
    {"xid_history", AT(geometry.xid_history), FORM_COUNT, 1, XID_HISTORY_LIMIT},
    {"max_locks_per_session", AT(max_locks_per_session), FORM_COUNT, 1, MAX_LOCKS_LIMIT},
    {"max_overtakes", AT(max_overtakes), FORM_COUNT, 0, MAX_OVERTAKES_LIMIT},
    {"claim_timeout", AT(claim_timeout_ms), FORM_DURATION, 1, DAY_MS},
    {"fast_path", AT(fast_path), FORM_SWITCH, 0, 0},
    {"deadlock_timeout", AT(deadlock_timeout_ms), FORM_DURATION, 1, DAY_MS},
    {"log_lock_waits", AT(log_lock_waits_ms), FORM_DURATION, 0, DAY_MS},
    {"allow_users", AT(allow_users), FORM_USERS, 0, 0},
    {"allow_groups", AT(allow_groups), FORM_GROUPS, 0, 0},
    {"metrics_listen", AT(metrics_listen), FORM_ADDRESS, 0, 0},
};

static const struct key *const keys_end = keys + sizeof keys / sizeof *keys;

void config_defaults(struct config *config)
{
    config->allowlist.count = config->allowlist.phrase_count = 0;
    config->settings = (struct settings){
        .geometry = {.max_sessions = 4096,
                     .max_locks = 4000000,
                     .relext_slots = N_RELEXTLOCK_ENTS,
                     .xid_history = 64000000},
        .max_overtakes = 16,
        .claim_timeout_ms = 1000,
        .deadlock_timeout_ms = 2,
        .log_lock_waits_ms = DEFAULT_LOG_LOCK_WAITS_MS,
        .fast_path = true,
    };
}

static const char *name_of(size_t index)
{
    return keys + index < keys_end ? keys[index].name : NULL;
}

static const struct key *find_key(const char *written, struct problem *problem)
{
    size_t index;

    return spelling_find(written, name_of, "holdfastd.conf(5)", &index, problem) ? &keys[index]
                                                                                 : NULL;
}

static bool assign_count(const struct key *key, uint32_t *field, const char *value,
                         struct problem *why)
{
    bool may_be_half = key->offset == AT(max_locks_per_session);
    uint32_t count;

    if (may_be_half && strcasecmp(value, "half") == 0)
        count = 0;
    else if (!value_count(value, &count) || count < key->least || count > key->most)
        return problem_set(why, "use a whole number from %" PRIu32 " to %" PRIu32 "%s", key->least,
                           key->most, may_be_half ? ", or half" : "");
    *field = count;
    return true;
}

static bool assign_duration(const struct key *key, uint32_t *field, const char *value,
                            struct problem *why)
{
    uint32_t ms;
    bool on;

    /* A bare 1 might mean "on", a millisecond or a second. */
    if (key->least == 0 && strcmp(value, "1") != 0 && value_switch(value, &on))
        ms = on ? DEFAULT_LOG_LOCK_WAITS_MS : 0;
    else if (!value_duration(value, &ms) || ms < key->least || ms > key->most)
        return problem_set(
            why, "use whole milliseconds from 1ms to 24h with a unit, such as 5ms or 1.5s%s",
            key->least == 0 ? ", or off" : "");
    *field = ms;
    return true;
}

static bool assign(struct config *config, const struct key *key, const char *written, unsigned line,
                   struct problem *why)
{
    void *field = (char *)&config->settings + key->offset;
    char value[VALUE_SIZE];

    value_unquote(written, value);
    switch (key->form) {
    case FORM_COUNT:
        return assign_count(key, field, value, why);
    case FORM_DURATION:
        return assign_duration(key, field, value, why);
    case FORM_SWITCH:
        return value_switch(value, field) || problem_set(why, "use on or off");
    case FORM_USERS:
        return allowlist_add(&config->allowlist, ID_USER, written, line, why);
    case FORM_GROUPS:
        return allowlist_add(&config->allowlist, ID_GROUP, written, line, why);
    case FORM_ADDRESS:
        return value_address(value, field) ||
               problem_set(why, "use a numeric address and a port, such as 127.0.0.1:9755 or "
                                "[::1]:9755, or off");
    }
    return false;
}

bool config_assign(struct config *config, const char *name, const char *value, unsigned line,
                   struct problem *problem)
{
    const struct key *key = find_key(name, problem);
    char bare[VALUE_SIZE];
    struct problem why;

    if (key == NULL)
        return false;
    if (assign(config, key, value, line, &why))
        return true;
    value_unquote(value, bare);
    return problem_set(problem, "%s cannot be \"%s\": %s", key->name, SHOWN(bare), why.text);
}

bool config_is_list(const char *name)
{
    struct problem unused;
    const struct key *key = find_key(name, &unused);

    return key != NULL && (key->form == FORM_USERS || key->form == FORM_GROUPS);
}

static void print_duration(uint32_t ms, FILE *out)
{
    if (ms == 0)
        fputs(" off", out);
    else if (ms % 1000 == 0)
        fprintf(out, " %" PRIu32 "s", ms / 1000);
    else
        fprintf(out, " %" PRIu32 "ms", ms);
}

static void print_ids(const char *name, const struct id_list *list, FILE *out)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (i > 0 && i % IDS_A_LINE == 0)
            fprintf(out, "\n%s =", name);
        fprintf(out, " %" PRIu32, list->ids[i]);
    }
}

void config_print(const struct settings *settings, FILE *out)
{
    struct settings shown = *settings;

    shown.max_locks_per_session = settings_session_limit(settings, settings->geometry.max_locks);
    for (const struct key *key = keys; key < keys_end; key++) {
        const void *field = (const char *)&shown + key->offset;

        fprintf(out, "%s =", key->name);
        switch (key->form) {
        case FORM_COUNT:
            fprintf(out, " %" PRIu32, *(const uint32_t *)field);
            break;
        case FORM_DURATION:
            print_duration(*(const uint32_t *)field, out);
            break;
        case FORM_SWITCH:
            fputs(*(const bool *)field ? " on" : " off", out);
            break;
        case FORM_USERS:
        case FORM_GROUPS:
            print_ids(key->name, field, out);
            break;
        case FORM_ADDRESS:
            fprintf(out, " %s", *(const char *)field != '\0' ? (const char *)field : "off");
            break;
        }
        fputc('\n', out);
    }
}

void config_log_deferred(const struct settings *settings, const struct geometry *in_force)
{
    struct settings actual = *settings;

    actual.geometry = *in_force;
    for (const struct key *key = keys; key < keys_end; key++) {
        uint32_t wanted, kept;

        if (key->form != FORM_COUNT)
            continue;
        memcpy(&wanted, (const char *)settings + key->offset, sizeof wanted);
        memcpy(&kept, (const char *)&actual + key->offset, sizeof kept);
        if (wanted != kept)
            log_message(LOG_WARNING,
                        "%s = %" PRIu32 " needs a new table, so it stays %" PRIu32
                        "; restart holdfastd while no session is connected",
                        key->name, wanted, kept);
    }
}
