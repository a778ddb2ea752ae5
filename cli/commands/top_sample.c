#include "cli/commands/top_sample.h"

#include "cli/common/row.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

static int compare_ages(json_object *a, json_object *b)
{
    double x = row_real(row_field(a, "wait"), "age_seconds");
    double y = row_real(row_field(b, "wait"), "age_seconds");

    return (x < y) - (x > y);
}

static int compare_keys(json_object *a, json_object *b)
{
    static const char *const fields[] = {"kind", "key", "key_hex"};
    int order = row_is_permit(row_field(a, "wait")) - row_is_permit(row_field(b, "wait"));

    for (size_t i = 0; order == 0 && i < sizeof fields / sizeof *fields; i++) {
        json_object *x = row_field(row_field(a, "wait"), fields[i]);
        json_object *y = row_field(row_field(b, "wait"), fields[i]);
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
    int order = compare_keys(*(json_object *const *)left, *(json_object *const *)right);

    return order != 0 ? order : by_age(left, right);
}

static int by_waiters(const void *left, const void *right)
{
    const struct contended_key *a = left, *b = right;

    if (a->waiters != b->waiters)
        return a->waiters > b->waiters ? -1 : 1;
    return compare_ages(a->oldest, b->oldest);
}

static void rank(struct sample *sample)
{
    size_t count = json_object_array_length(sample->rows);

    sample->waits = need(calloc(count + 1, sizeof(json_object *)));
    sample->keys = need(calloc(count + 1, sizeof *sample->keys));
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
        if (i == 0 || compare_keys(sample->waits[i - 1], sample->waits[i]) != 0)
            sample->keys[sample->key_count++].oldest = sample->waits[i];
        sample->keys[sample->key_count - 1].waiters++;
    }
    qsort(sample->keys, sample->key_count, sizeof *sample->keys, by_waiters);
    qsort(sample->waits, sample->wait_count, sizeof(json_object *), by_age);
}

static int ask(const char *command, struct answer *answer)
{
    json_object *request = request_new(command);
    int code = query_quietly(request, answer);

    json_object_put(request);
    return code;
}

int sample_take(struct sample *sample)
{
    struct sample next = {0};
    int code = ask("blockers", &next.answer);

    if (code == EXIT_OK) {
        next.rows = answer_rows(&next.answer);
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
    json_object_put(sample->counters_before);
    answer_deinit(&sample->answer);
    free(sample->waits);
    free(sample->keys);
    free(sample->roots);
}
