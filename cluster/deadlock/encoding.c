#include "cluster/deadlock/encoding.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <string.h>

enum {
    DEPTH_MAX = 16
};

/* All that is written is numbers and percent-encoded text, so nothing needs JSON's escapes. */
static bool write_text(FILE *out, const void *bytes, size_t length)
{
    char *text = length > 0 ? curl_easy_escape(NULL, bytes, (int)length) : NULL;
    bool is_written = length == 0 || text != NULL;

    fprintf(out, "\"%s\"", text != NULL ? text : "");
    curl_free(text);
    return is_written;
}

static const char *comma(uint32_t index, uint32_t first)
{
    return index > first ? "," : "";
}

static bool write_queue(FILE *out, const struct report *report, const struct report_queue *queue)
{
    /* The hash of a name means nothing outside its table. */
    uint64_t lo = key_kind(queue->key) == KEY_NAME ? 0 : queue->key.lo;

    fprintf(out, "[%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",", (int)queue->kind,
            (int64_t)queue->key.hi, (int64_t)lo, queue->entry);
    if (!write_text(out, queue->name, queue->name_length))
        return false;
    fputs(",[", out);
    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        const struct report_request *request = &report->requests.at[i];

        fprintf(out, "%s[%" PRIu32 ",%" PRId64 ",%" PRId64 ",%d,%" PRIu32 ",%" PRIu32 ",%d]",
                comma(i, queue->first_request), request->session, (int64_t)request->serial,
                request->since_us, request->mode, request->limit, request->count,
                request->is_skipped);
    }
    fputs("],[", out);
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        const struct report_hold *hold = &report->holds.at[i];

        fprintf(out, "%s[%" PRIu32 ",%d,%d,%" PRIu32 ",%" PRIu32 "]", comma(i, queue->first_hold),
                hold->session, hold->kind, hold->mode, hold->permit, hold->count);
    }
    fputs("]]", out);
    return true;
}

static bool write_report(FILE *out, const struct report *report)
{
    fprintf(out, "{\"version\":%d,\"question\":%" PRId64 ",\"answers\":[", REPORT_VERSION,
            report->question);
    for (uint32_t i = 0; i < report->answers.count; i++)
        fprintf(out, "%s[%" PRId64 ",%" PRId64 "]", comma(i, 0),
                (int64_t)report->answers.at[i].incarnation, report->answers.at[i].question);
    fputs("],\"sessions\":[", out);
    for (uint32_t i = 0; i < report->sessions.count; i++) {
        const struct report_session *session = &report->sessions.at[i];

        fprintf(out, "%s[%" PRId64 ",%" PRId32 ",%" PRIu32 ",", comma(i, 0),
                (int64_t)session->party.session, session->party.pid, session->parent + 1);
        if (!write_text(out, session->party.label, strnlen(session->party.label, LABEL_SIZE - 1)))
            return false;
        fputs("]", out);
    }
    fputs("],\"queues\":[", out);
    for (uint32_t i = 0; i < report->queues.count; i++) {
        fputs(comma(i, 0), out);
        if (!write_queue(out, report, &report->queues.at[i]))
            return false;
    }
    fputs("]}", out);
    return ferror(out) == 0;
}

char *report_encode(const struct report *report)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool is_written;

    if (out == NULL)
        return NULL;
    is_written = write_report(out, report);
    if (fclose(out) == 0 && is_written)
        return text;
    free(text);
    return NULL;
}

/* Each step of reading gives something harmless for what is malformed, and notes it here. */
struct reader {
    struct report *report;
    bool is_malformed;
};

static size_t length_of(struct reader *reader, const struct json_object *array)
{
    if (json_object_is_type(array, json_type_array))
        return json_object_array_length(array);
    reader->is_malformed = true;
    return 0;
}

static struct json_object *item(struct reader *reader, const struct json_object *row, size_t index)
{
    return index < length_of(reader, row) ? json_object_array_get_idx(row, index) : NULL;
}

static int64_t integer(struct reader *reader, const struct json_object *value)
{
    reader->is_malformed |= !json_object_is_type(value, json_type_int);
    return json_object_get_int64(value);
}

static int64_t wide(struct reader *reader, const struct json_object *row, size_t index)
{
    return integer(reader, item(reader, row, index));
}

static uint32_t narrow(struct reader *reader, const struct json_object *row, size_t index,
                       uint32_t most)
{
    int64_t value = wide(reader, row, index);

    if (value >= 0 && value <= most)
        return (uint32_t)value;
    reader->is_malformed = true;
    return 0;
}

/* Returns the length. */
static uint32_t text(struct reader *reader, struct json_object *value, void *out, size_t room)
{
    int length = 0;
    char *bytes;

    if (!json_object_is_type(value, json_type_string)) {
        reader->is_malformed = true;
        return 0;
    }
    bytes = curl_easy_unescape(NULL, json_object_get_string(value), 0, &length);
    reader->report->failed |= bytes == NULL;
    if (bytes == NULL || (size_t)length > room) {
        reader->is_malformed = true;
        length = 0;
    } else {
        memcpy(out, bytes, (size_t)length);
    }
    curl_free(bytes);
    return (uint32_t)length;
}

static void read_answer(struct reader *reader, const struct json_object *row)
{
    struct report_answer answer = {(uint64_t)wide(reader, row, 0), wide(reader, row, 1)};

    ARRAY_ADD(reader->report->answers, &reader->report->failed, answer);
}

static void read_session(struct reader *reader, const struct json_object *row)
{
    struct report_session session = {
        .party.session = (uint64_t)wide(reader, row, 0),
        .party.pid = (int32_t)narrow(reader, row, 1, INT32_MAX),
        .parent = narrow(reader, row, 2, UINT32_MAX) - 1,
    };

    text(reader, item(reader, row, 3), session.party.label, LABEL_SIZE - 1);
    ARRAY_ADD(reader->report->sessions, &reader->report->failed, session);
}

static void read_request(struct reader *reader, const struct json_object *row)
{
    struct report_request request = {
        .session = narrow(reader, row, 0, UINT32_MAX),
        .serial = (uint64_t)wide(reader, row, 1),
        .since_us = wide(reader, row, 2),
        .mode = (uint8_t)narrow(reader, row, 3, UINT8_MAX),
        .limit = narrow(reader, row, 4, UINT32_MAX),
        .count = narrow(reader, row, 5, UINT32_MAX),
        .is_skipped = narrow(reader, row, 6, 1) != 0,
    };

    ARRAY_ADD(reader->report->requests, &reader->report->failed, request);
}

static void read_hold(struct reader *reader, const struct json_object *row)
{
    struct report_hold hold = {
        .session = narrow(reader, row, 0, UINT32_MAX),
        .kind = (uint8_t)narrow(reader, row, 1, UINT8_MAX),
        .mode = (uint8_t)narrow(reader, row, 2, UINT8_MAX),
        .permit = narrow(reader, row, 3, UINT32_MAX),
        .count = narrow(reader, row, 4, UINT32_MAX),
    };

    ARRAY_ADD(reader->report->holds, &reader->report->failed, hold);
}

static void read_rows(struct reader *reader, const struct json_object *rows,
                      void (*read)(struct reader *reader, const struct json_object *row))
{
    for (size_t i = 0; i < length_of(reader, rows) && !reader->is_malformed; i++)
        read(reader, json_object_array_get_idx(rows, i));
}

static void read_queue(struct reader *reader, const struct json_object *row)
{
    unsigned char name[CLUSTER_NAME_MAX];
    struct report_queue queue = {
        .kind = narrow(reader, row, 0, QUEUE_SEMAPHORE),
        .key.hi = (uint64_t)wide(reader, row, 1),
        .key.lo = (uint64_t)wide(reader, row, 2),
        .entry = wide(reader, row, 3),
        .name = name,
        .name_length = text(reader, item(reader, row, 4), name, sizeof name),
    };

    read_rows(reader, item(reader, row, 5), read_request);
    read_rows(reader, item(reader, row, 6), read_hold);
    report_end_queue(reader->report, queue);
}

static enum decode_result read_report(struct report *report, const struct json_object *root)
{
    struct reader reader = {.report = report};
    int64_t version = integer(&reader, json_object_object_get(root, "version"));

    if (reader.is_malformed)
        return DECODE_MALFORMED;
    if (version != REPORT_VERSION)
        return DECODE_OTHER_VERSION;
    report->question = integer(&reader, json_object_object_get(root, "question"));
    read_rows(&reader, json_object_object_get(root, "answers"), read_answer);
    read_rows(&reader, json_object_object_get(root, "sessions"), read_session);
    read_rows(&reader, json_object_object_get(root, "queues"), read_queue);
    if (report->failed)
        return DECODE_NO_MEMORY;
    return !reader.is_malformed && report_is_sound(report) ? DECODE_OK : DECODE_MALFORMED;
}

enum decode_result report_decode(struct report *report, const char *bytes, size_t size)
{
    struct json_tokener *tokener;
    struct json_object *root;
    enum decode_result result;

    if (size > REPORT_BYTES_MAX)
        return DECODE_MALFORMED;
    tokener = json_tokener_new_ex(DEPTH_MAX);
    if (tokener == NULL)
        return DECODE_NO_MEMORY;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    root = json_tokener_parse_ex(tokener, bytes, (int)size);
    result = read_report(report, root);
    json_object_put(root);
    json_tokener_free(tokener);
    if (result != DECODE_OK)
        report_clear(report);
    return result;
}
