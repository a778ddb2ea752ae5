/* Writes random schedules, with the outcomes that the model gives them. */
#include "tests/support/harness.h"
#include "tests/traces/model.h"
#include "tests/traces/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 120
};

struct generator {
    FILE *out;
    unsigned short random[3];
    struct model model;
    unsigned features; /* enum trace_feature */
    int session_count, key_count, first_key;
    int limit;      /* that most requests for permits give */
    unsigned modes; /* a set: a few modes meet each other more often than all eight would */
    char call[64];  /* the text of the step that is being made */
};

static int below(struct generator *generator, int limit)
{
    return (int)(nrand48(generator->random) % limit);
}

__attribute__((format(printf, 2, 3))) static void say(struct generator *generator,
                                                      const char *format, ...)
{
    size_t used = strlen(generator->call);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(generator->call + used, sizeof generator->call - used, format, arguments);
    va_end(arguments);
}

/* A semaphore has the key of a lock, with which it must have nothing to do. */
static struct model_request random_request(struct generator *generator, int session)
{
    struct model_request request = {.session = session};

    request.level = below(generator, 3) ? generator->model.sessions[session].depth : 0;
    request.key = (generator->first_key + below(generator, generator->key_count)) % MODEL_KEYS;
    do {
        request.mode = below(generator, MODEL_MODES);
    } while (!(generator->modes & 1U << request.mode));
    return request;
}

static void say_key(struct generator *generator, const char *verb, struct model_request request)
{
    static const char kinds[MODEL_KEYS] = {'r', 'i', 'n', 'p', 't'};

    say(generator, "%s %c1", verb, kinds[request.key]);
}

static void say_lock(struct generator *generator, const char *verb, struct model_request request)
{
    say_key(generator, verb, request);
    say(generator, " %s", mode_words[request.mode]);
}

static bool is_for_permits(struct generator *generator)
{
    return generator->features & TRACE_SEMAPHORES && below(generator, 2) == 0;
}

/* NULL unless the result is known at once: a victim's withdrawal may still grant the request. */
static const char *step_request(struct generator *generator, int session)
{
    struct model_request request = random_request(generator, session);
    const struct model before = generator->model;
    bool nowait = below(generator, 4) == 0;

    if (is_for_permits(generator)) {
        request.limit =
            below(generator, 4) ? generator->limit : 1 + below(generator, MODEL_PERMITS);
        request.count = below(generator, 2) ? 1 : 1 + below(generator, request.limit);
        say_key(generator, "acquire", request);
        say(generator, " %d/%d", request.count, request.limit);
    } else {
        say_lock(generator, "lock", request);
    }
    say(generator, "%s%s%s", request.level == 0 ? " session" : "", nowait ? " nowait" : "",
        below(generator, 4) == 0 ? " async" : "");
    model_ask(&generator->model, request);
    if (!nowait || !model_waits(&generator->model, session))
        return NULL;
    generator->model = before;
    return "busy";
}

static const char *step_release(struct generator *generator, int session)
{
    bool is_permit = is_for_permits(generator);
    struct model_request request;
    bool held = false;
    int permit;

    for (int tries = 0; tries < 8 && !held; tries++) {
        request = random_request(generator, session);
        permit = below(generator, MODEL_PERMITS);
        held = is_permit ? model_release_permit(&generator->model, request, permit)
                         : model_unlock(&generator->model, request);
    }
    if (is_permit) {
        say_key(generator, "return", request);
        say(generator, " %d%s", permit, request.level == 0 ? " session" : "");
    } else {
        say_lock(generator, request.level == 0 ? "unlock" : "release", request);
    }
    return held ? "ok" : "not_held";
}

static const char *step_holds(struct generator *generator, int session)
{
    struct model_request request = random_request(generator, session);

    say_lock(generator, "holds", request);
    return model_holds(&generator->model, session, request.key, request.mode) ? "yes" : "no";
}

/* Returns the step's name. */
static const char *step_scope(struct generator *generator, int session)
{
    struct model *model = &generator->model;
    int *depth = &model->sessions[session].depth;
    int choice = below(generator, 20);

    if (choice == 0) {
        model_disconnect(model, session);
        return "disconnect";
    }
    if (choice < 4) {
        model_release_level(model, session, 0);
        return "unlock_all";
    }
    if (*depth == 0 || (choice < 10 && *depth < MODEL_DEPTH)) {
        ++*depth;
        return "begin";
    }
    model_end_transaction(model, session, choice < 16);
    return choice < 16 ? "commit" : "abort";
}

/* Opens a session, and says whether that takes a step because it has a parent. */
static bool step_open(struct generator *generator, int session)
{
    struct model_session *sessions = generator->model.sessions;
    int parent = below(generator, generator->session_count);

    sessions[session].is_nested =
        generator->features & TRACE_NESTING && sessions[parent].is_open && below(generator, 4) != 0;
    sessions[session].is_open = true;
    if (!sessions[session].is_nested)
        return false;
    sessions[session].parent = parent;
    sessions[session].is_detached = below(generator, 4) == 0;
    say(generator, "open s%d%s", parent, sessions[session].is_detached ? " detached" : "");
    return true;
}

/* Returns the step's result, or NULL for that of the session's request. */
static const char *step(struct generator *generator, int session)
{
    int choice = below(generator, 20);

    generator->call[0] = '\0';
    if (!generator->model.sessions[session].is_open && step_open(generator, session))
        return "ok";
    if (model_waits(&generator->model, session)) {
        model_withdraw(&generator->model, session, MODEL_CANCELED);
        say(generator, "cancel");
        return "ok";
    }
    if (choice < 9)
        return step_request(generator, session);
    if (choice < 13)
        return step_release(generator, session);
    if (choice < 14)
        return step_holds(generator, session);
    say(generator, "%s", step_scope(generator, session));
    return "ok";
}

static void write_result(const struct generator *generator, int index)
{
    static const char *const words[] = {"ok", "canceled", "deadlock"};
    const struct model_session *session = &generator->model.sessions[index];
    char separator = ':';

    if (model_waits(&generator->model, index)) {
        (void)fputs("waits", generator->out);
        return;
    }
    (void)fputs(words[session->result], generator->out);
    for (int permit = 0; permit < MODEL_PERMITS && session->result == MODEL_GRANTED; permit++) {
        if (session->granted & 1U << permit) {
            (void)fprintf(generator->out, "%c%d", separator, permit);
            separator = ',';
        }
    }
}

static void write_effects(struct generator *generator, const struct model *before)
{
    for (int session = 0; session < MODEL_SESSIONS; session++) {
        char separator = '<';

        if (!model_waits(&generator->model, session)) {
            if (model_waits(before, session)) {
                (void)fprintf(generator->out, " s%d=", session);
                write_result(generator, session);
            }
            continue;
        }
        (void)fprintf(generator->out, " s%d", session);
        for (int other = 0; other < MODEL_SESSIONS; other++) {
            if (model_waits_for(&generator->model, session, other)) {
                (void)fprintf(generator->out, "%cs%d", separator, other);
                separator = ',';
            }
        }
    }
}

/* Permits go back one by one, and a waiter may take any of them before the next. */
static bool returns_permits_in_a_race(const struct model *before, const struct model *after,
                                      int session)
{
    for (int place = 0; place < before->queue_length; place++) {
        int key = before->queue[place].key;

        if (before->queue[place].limit != 0 &&
            __builtin_popcount(model_permits(before, session, key) &
                               ~model_permits(after, session, key)) > 1)
            return true;
    }
    return false;
}

/* Such a waiter finds out by polling, so it may miss its chance if anything else ends a wait. */
static bool grants_late_in_a_race(const struct model *before, const struct model *after,
                                  bool has_victim)
{
    return after->late_grants != before->late_grants &&
           (has_victim || after->queue_length < before->queue_length - 1);
}

/*
 * Writes a step, unless the model cannot say what follows it. The model cannot say which reordering
 * wins either, so a request that needs one is seldom written, and ends the schedule. False then.
 */
static bool try_step(struct generator *generator, int session)
{
    const struct model before = generator->model;
    struct model *model = &generator->model;
    const char *result = step(generator, session);
    bool has_victim = model_victim(model) != MODEL_NOBODY;

    for (int victim; (victim = model_victim(model)) != MODEL_NOBODY;)
        model_withdraw(model, victim, MODEL_VICTIM);

    enum model_order order = model_order(model);

    if (order == MODEL_REORDERS && result == NULL && !has_victim && model_waits(model, session) &&
        below(generator, 2) == 0) {
        (void)fprintf(generator->out, "s%d %s -> reorders\n", session, generator->call);
        return false;
    }
    if (order != MODEL_IN_ORDER || returns_permits_in_a_race(&before, model, session) ||
        grants_late_in_a_race(&before, model, has_victim)) {
        *model = before;
        return true;
    }
    (void)fprintf(generator->out, "s%d %s -> %s", session, generator->call,
                  result != NULL ? result : "");
    if (result == NULL)
        write_result(generator, session);
    write_effects(generator, &before);
    (void)fputc('\n', generator->out);
    return true;
}

static void write_schedule(FILE *out, uint32_t seed, unsigned features)
{
    static const unsigned mode_sets[] = {0xff, 0x50, 0x87, 0x17, 0x5d};
    struct generator generator = {
        .out = out,
        .random = {(unsigned short)seed, (unsigned short)(seed >> 16), (unsigned short)seed},
        .features = features,
    };
    int session;

    generator.session_count = 2 + below(&generator, MODEL_SESSIONS - 1);
    generator.key_count = 1 + below(&generator, MODEL_KEYS);
    generator.first_key = below(&generator, MODEL_KEYS);
    generator.modes = mode_sets[below(&generator, COUNT_OF(mode_sets))];
    generator.limit = 1 + below(&generator, MODEL_PERMITS);
    /* Fewer keys for more sessions, since relatives conflict less and semaphores double the queues.
     */
    if (features != 0) {
        generator.session_count = MODEL_SESSIONS - below(&generator, 3);
        generator.key_count = 1 + below(&generator, 3);
    }
    (void)fprintf(out, "schedule seed-%u\n", seed);
    for (int i = 0; i < STEPS; i++) {
        /* A waiter can only be canceled, which would keep the queues short. */
        do {
            session = below(&generator, generator.session_count);
        } while (model_waits(&generator.model, session) && below(&generator, 8) != 0);
        if (!try_step(&generator, session))
            break;
    }
    (void)fputs("end\n", out);
}

void trace_generate(const char *path, uint32_t seed, int schedule_count, unsigned features)
{
    FILE *out = fopen(path, "we");

    REQUIRE(out != NULL);
    for (int i = 0; i < schedule_count; i++)
        write_schedule(out, seed + (uint32_t)i, features);
    REQUIRE(fclose(out) == 0);
}
