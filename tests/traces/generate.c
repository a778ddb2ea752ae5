/* Writes random schedules, with the outcomes that the model gives them. */
#include "tests/support/harness.h"
#include "tests/traces/model.h"
#include "tests/traces/trace.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 120
};

struct generator {
    FILE *out;
    unsigned short random[3];
    struct model model;
    int session_count, key_count, first_key;
    unsigned modes; /* a set: a few modes meet each other more often than all eight would */
};

static int below(struct generator *generator, int limit)
{
    return (int)(nrand48(generator->random) % limit);
}

static struct model_request random_request(struct generator *generator, int session)
{
    struct model_request request = {.session = session};

    request.level = below(generator, 3) ? generator->model.depth[session] : 0;
    request.key = (generator->first_key + below(generator, generator->key_count)) % MODEL_KEYS;
    do {
        request.mode = below(generator, MODEL_MODES);
    } while (!(generator->modes & 1U << request.mode));
    return request;
}

static void write_call(struct generator *generator, const char *verb, struct model_request request)
{
    static const char kinds[MODEL_KEYS] = {'r', 'i', 'n', 'p', 't'};

    (void)fprintf(generator->out, "%s %c1 %s", verb, kinds[request.key], mode_words[request.mode]);
}

static const char *step_lock(struct generator *generator, int session)
{
    struct model_request request = random_request(generator, session);
    enum model_outcome outcome = model_lock(&generator->model, request);
    /* The model cannot say which reordering wins, so such a request is made without waiting. */
    bool nowait = outcome == MODEL_REORDERS || below(generator, 4) == 0;

    write_call(generator, "lock", request);
    (void)fprintf(generator->out, "%s%s%s", request.level == 0 ? " session" : "",
                  nowait ? " nowait" : "", below(generator, 4) == 0 ? " async" : "");
    if (outcome == MODEL_GRANTED)
        return "ok";
    if (outcome == MODEL_WAITS && !nowait)
        return "waits";
    model_withdraw(&generator->model, session);
    return nowait ? "busy" : "deadlock";
}

static const char *step_unlock(struct generator *generator, int session)
{
    struct model_request request;
    bool held = false;

    for (int tries = 0; tries < 8 && !held; tries++) {
        request = random_request(generator, session);
        held = model_unlock(&generator->model, request);
    }
    write_call(generator, request.level == 0 ? "unlock" : "release", request);
    return held ? "ok" : "not_held";
}

static const char *step_holds(struct generator *generator, int session)
{
    struct model_request request = random_request(generator, session);

    write_call(generator, "holds", request);
    return model_holds(&generator->model, session, request.key, request.mode) ? "yes" : "no";
}

/* Returns the step's name. */
static const char *step_scope(struct generator *generator, int session)
{
    struct model *model = &generator->model;
    int choice = below(generator, 20);

    if (choice == 0) {
        while (model->depth[session] > 0)
            model_end_transaction(model, session, false);
        model_release_level(model, session, 0);
        return "disconnect";
    }
    if (choice < 4) {
        model_release_level(model, session, 0);
        return "unlock_all";
    }
    if (model->depth[session] == 0 || (choice < 10 && model->depth[session] < MODEL_DEPTH)) {
        model->depth[session]++;
        return "begin";
    }
    model_end_transaction(model, session, choice < 16);
    return choice < 16 ? "commit" : "abort";
}

static const char *step(struct generator *generator, int session)
{
    int choice = below(generator, 20);

    if (model_waits(&generator->model, session)) {
        model_withdraw(&generator->model, session);
        (void)fputs("cancel", generator->out);
        return "ok";
    }
    if (choice < 9)
        return step_lock(generator, session);
    if (choice < 13)
        return step_unlock(generator, session);
    if (choice < 14)
        return step_holds(generator, session);
    (void)fputs(step_scope(generator, session), generator->out);
    return "ok";
}

static void write_effects(struct generator *generator, const struct model *before, int actor)
{
    for (int session = 0; session < MODEL_SESSIONS; session++) {
        char separator = '<';

        if (!model_waits(&generator->model, session)) {
            if (model_waits(before, session))
                (void)fprintf(generator->out, " s%d=%s", session,
                              session == actor ? "canceled" : "ok");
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

static void write_schedule(FILE *out, uint32_t seed)
{
    static const unsigned mode_sets[] = {0xff, 0x50, 0x87, 0x17, 0x5d};
    struct generator generator = {
        .out = out,
        .random = {(unsigned short)seed, (unsigned short)(seed >> 16), (unsigned short)seed},
    };

    generator.session_count = 2 + below(&generator, MODEL_SESSIONS - 1);
    generator.key_count = 1 + below(&generator, MODEL_KEYS);
    generator.first_key = below(&generator, MODEL_KEYS);
    generator.modes = mode_sets[below(&generator, COUNT_OF(mode_sets))];
    (void)fprintf(out, "schedule seed-%u\n", seed);
    for (int i = 0; i < STEPS; i++) {
        const struct model before = generator.model;
        int session;

        /* A waiter can only be canceled, which would keep the queues short. */
        do {
            session = below(&generator, generator.session_count);
        } while (model_waits(&before, session) && below(&generator, 8) != 0);
        (void)fprintf(out, "s%d ", session);
        const char *result = step(&generator, session);
        (void)fprintf(out, " -> %s", result);
        write_effects(&generator, &before, session);
        (void)fputc('\n', out);
    }
    (void)fputs("end\n", out);
}

void trace_generate(const char *path, uint32_t seed, int schedule_count)
{
    FILE *out = fopen(path, "we");

    REQUIRE(out != NULL);
    for (int i = 0; i < schedule_count; i++)
        write_schedule(out, seed + (uint32_t)i);
    REQUIRE(fclose(out) == 0);
}
