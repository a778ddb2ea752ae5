#include "cli/commands/top_sample.h"

#include "cli/common/row.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAST_SECONDS = 60,
    PAST_KEYS = 200, /* more than a screen has lines */
};

static int compare_ages(json_object *a, json_object *b)
{
    double x = row_real(row_field(a, "wait"), "age_seconds");
    double y = row_real(row_field(b, "wait"), "age_seconds");

    return (x < y) - (x > y);
}

static int compare_keys(json_object *a, json_object *b)
{
    static const char *const fields[] = {"kind", "key", "key_hex"};
    int order = row_is_permit(a) - row_is_permit(b);

    for (size_t i = 0; order == 0 && i < sizeof fields / sizeof *fields; i++) {
        json_object *x = row_field(a, fields[i]);
        json_object *y = row_field(b, fields[i]);
        int length = json_object_get_string_len(x);

        order = length - json_object_get_string_len(y);
        if (order == 0 && length > 0)
            order = memcmp(json_object_get_string(x), json_object_get_string(y), (size_t)length);
    }
    return order;
}

static int by_age(const void *left, const void *right)
{
    return compare_ages(*(json_object *const *)left, *(json_object *const *)right);
}

static int by_key_then_age(const void *left, const void *right)
{
    int order = compare_keys(row_field(*(json_object *const *)left, "wait"),
                             row_field(*(json_object *const *)right, "wait"));

    return order != 0 ? order : by_age(left, right);
}

/* A wait that has only just begun is not yet in the contention listing. */
static double seconds_waited(const struct contended_key *key)
{
    return key->past != NULL ? row_real(key->past, "wait_seconds")
                             : row_real(key->oldest, "age_seconds");
}

static int by_waiting(const void *left, const void *right)
{
    double x = seconds_waited(left), y = seconds_waited(right);

    return (x < y) - (x > y);
}

/* Adds what the contention listing says to the keys that are waited for now. */
static void add_past_waits(struct sample *sample)
{
    size_t present = sample->key_count;

    /* Its first row is about the whole. */
    for (size_t i = 1; i < json_object_array_length(sample->contention); i++) {
        json_object *row = json_object_array_get_idx(sample->contention, i);
        size_t at = 0;

        while (at < present && compare_keys(sample->keys[at].oldest, row) != 0)
            at++;
        sample->keys[at < present ? at : sample->key_count++].past = row;
    }
}

static void rank(struct sample *sample)
{
    size_t count = json_object_array_length(sample->rows);

    sample->waits = need(calloc(count + 1, sizeof(json_object *)));
    sample->keys = need(
        calloc(count + json_object_array_length(sample->contention) + 1, sizeof *sample->keys));
    sample->roots = need(calloc(count + 1, sizeof(json_object *)));
    for (size_t i = 0; i < count; i++) {
        json_object *row = json_object_array_get_idx(sample->rows, i);

        if (row_field(row, "wait") != NULL)
            sample->waits[sample->wait_count++] = row;
        else
            sample->roots[sample->root_count++] = row;
    }
    qsort(sample->waits, sample->wait_count, sizeof(json_object *), by_key_then_age);
    for (size_t i = 0; i < sample->wait_count; i++) {
        json_object *wait = row_field(sample->waits[i], "wait");

        if (i == 0 || compare_keys(sample->keys[sample->key_count - 1].oldest, wait) != 0)
            sample->keys[sample->key_count++].oldest = wait;
        sample->keys[sample->key_count - 1].waiters++;
    }
    add_past_waits(sample);
    qsort(sample->keys, sample->key_count, sizeof *sample->keys, by_waiting);
    qsort(sample->waits, sample->wait_count, sizeof(json_object *), by_age);
}

static int ask(const char *command, struct answer *answer)
{
    json_object *request = request_new(command);
    int code = query_quietly(request, answer);

    json_object_put(request);
    return code;
}

/* Empty if the daemon is of release 0.1, which keeps no such history. */
static json_object *ask_contention(struct answer *answer)
{
    json_object *request = request_new("contention");
    int code;

    request_number(request, "seconds", PAST_SECONDS);
    request_number(request, "limit", PAST_KEYS);
    code = query_quietly(request, answer);
    json_object_put(request);
    return code == EXIT_OK ? answer_rows(answer) : need(json_object_new_array());
}

int sample_take(struct sample *sample)
{
    struct sample next = {0};
    int code = ask("blockers", &next.answer);

    if (code == EXIT_OK) {
        next.rows = answer_rows(&next.answer);
        next.contention = ask_contention(&next.answer);
        code = ask("status", &next.answer);
    }
    if (code == EXIT_OK) {
        next.status = row_parse(answer_line(&next.answer));
        next.taken_ns = clock_now_ns();
        next.seconds = (double)(next.taken_ns - sample->taken_ns) / 1e9;
        if (json_object_equal(row_field(sample->status, "table"), row_field(next.status, "table")))
            next.counters_before = json_object_get(row_field(sample->status, "counters"));
        rank(&next);
    }
    sample_deinit(sample);
    *sample = next;
    return code;
}

double sample_rate(const struct sample *sample, const char *counter)
{
    double now = row_real(row_field(sample->status, "counters"), counter);

    if (sample->counters_before == NULL)
        return -1;
    return (now - row_real(sample->counters_before, counter)) / sample->seconds;
}

void sample_deinit(struct sample *sample)
{
    json_object_put(sample->status);
    json_object_put(sample->rows);
    json_object_put(sample->contention);
    json_object_put(sample->counters_before);
    answer_deinit(&sample->answer);
    free(sample->waits);
    free(sample->keys);
    free(sample->roots);
}
