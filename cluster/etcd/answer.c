#include "cluster/etcd/answer.h"

#include "cluster/etcd/client.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <json.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH_MAX = 12,
};

/* The first fault is the one that is reported. Parsing goes on, with zeros. */
static void reject(struct answer *answer, const char *field)
{
    if (answer->form != ANSWER_SOUND)
        return;
    answer->form = ANSWER_MALFORMED;
    snprintf(answer->text, sizeof answer->text, "\"%s\" is missing or wrong", field);
}

/* NULL if it is missing, as it is from a NULL object. */
static json_object *member(struct answer *answer, json_object *object, const char *name,
                           json_type type)
{
    json_object *value;

    if (!json_object_object_get_ex(object, name, &value))
        return NULL;
    if (json_object_is_type(value, type))
        return value;
    reject(answer, name);
    return NULL;
}

static json_object *required_object(struct answer *answer, json_object *object, const char *name)
{
    json_object *value = member(answer, object, name, json_type_object);

    if (value == NULL)
        reject(answer, name);
    return value;
}

static size_t length_of(json_object *array)
{
    return array != NULL ? json_object_array_length(array) : 0;
}

static bool read_flag(struct answer *answer, json_object *object, const char *name)
{
    return json_object_get_boolean(member(answer, object, name, json_type_boolean));
}

static struct etcd_bytes read_string(struct answer *answer, json_object *object, const char *name)
{
    json_object *string = member(answer, object, name, json_type_string);

    if (string == NULL)
        return etcd_text("");
    return (struct etcd_bytes){json_object_get_string(string),
                               (size_t)json_object_get_string_len(string)};
}

/* Numbers of 64 bits come as strings. */
static uint64_t read_unsigned(struct answer *answer, json_object *object, const char *name,
                              uint64_t least, uint64_t most)
{
    struct etcd_bytes digits = read_string(answer, object, name);
    uint64_t number;

    errno = 0;
    number = strtoull(digits.data, NULL, 10);
    if (errno == 0 && strspn(digits.data, "0123456789") == digits.size && number >= least &&
        number <= most)
        return number;
    reject(answer, name);
    return 0;
}

/* The bound lets callers add to a revision without overflow. */
static int64_t read_number(struct answer *answer, json_object *object, const char *name,
                           int64_t least)
{
    return (int64_t)read_unsigned(answer, object, name, (uint64_t)least, INT64_MAX / 2);
}

/* Each string's bytes and NUL are fewer than its text and quotes, so answer->bytes has room. */
static struct etcd_bytes read_bytes(struct answer *answer, json_object *object, const char *name)
{
    struct etcd_bytes text = read_string(answer, object, name);
    char *out = answer->bytes + answer->byte_count;
    size_t padding;
    int size;

    if (text.size == 0)
        return text;
    /* EVP_DecodeBlock counts the padding as bytes, and overlooks blanks and a misplaced "=". */
    padding = text.size - strcspn(text.data, "=");
    size = EVP_DecodeBlock((unsigned char *)out, (const unsigned char *)text.data, (int)text.size);
    if (text.size % 4 != 0 || size != (int)(text.size / 4 * 3) || padding > 2 ||
        (padding > 0 && text.data[text.size - 1] != '=')) {
        reject(answer, name);
        return etcd_text("");
    }
    text = (struct etcd_bytes){out, (size_t)size - padding};
    out[text.size] = '\0';
    answer->byte_count += text.size + 1;
    return text;
}

static void read_kv(struct answer *answer, json_object *object, bool is_deleted, struct etcd_kv *kv)
{
    kv->key = read_bytes(answer, object, "key");
    kv->value = read_bytes(answer, object, "value");
    kv->create_revision = read_number(answer, object, "create_revision", is_deleted ? 0 : 1);
    kv->mod_revision = read_number(answer, object, "mod_revision", 1);
    if (kv->key.size == 0)
        reject(answer, "key");
    if (kv->create_revision > kv->mod_revision)
        reject(answer, "create_revision");
}

static void read_header(struct answer *answer, json_object *object, int64_t least_revision)
{
    json_object *header = required_object(answer, object, "header");

    answer->cluster_id = read_unsigned(answer, header, "cluster_id", 1, UINT64_MAX);
    answer->revision = read_number(answer, header, "revision", least_revision);
}

static void read_range(struct answer *answer, json_object *range, struct etcd_result *result)
{
    json_object *kvs = member(answer, range, "kvs", json_type_array);

    result->kvs = answer->kvs + answer->kv_count;
    result->kv_count = length_of(kvs);
    result->count = read_number(answer, range, "count", 0);
    result->more = read_flag(answer, range, "more");
    /* A list that passed for whole with a key missing could be taken for a free lock. */
    if (!result->more && result->count != (int64_t)result->kv_count)
        reject(answer, "count");
    for (size_t i = 0; i < result->kv_count && answer->form == ANSWER_SOUND; i++) {
        struct etcd_kv kv;

        read_kv(answer, json_object_array_get_idx(kvs, i), false, &kv);
        if (kv.mod_revision > answer->revision)
            reject(answer, "mod_revision");
        if (answer->form == ANSWER_SOUND)
            answer->kvs[answer->kv_count++] = kv;
    }
}

static void read_txn(struct answer *answer, json_object *root, const struct txn_shape *shape)
{
    json_object *responses = member(answer, root, "responses", json_type_array);
    size_t count;

    read_header(answer, root, 1);
    answer->succeeded = read_flag(answer, root, "succeeded");
    if (!answer->succeeded && shape->condition_count == 0)
        reject(answer, "succeeded");
    count = answer->succeeded ? shape->operation_count : 0;
    if (length_of(responses) != count)
        reject(answer, "responses");
    for (size_t i = 0; i < count && answer->form == ANSWER_SOUND; i++) {
        json_object *response = json_object_array_get_idx(responses, i);
        struct etcd_result *result = &answer->results[answer->result_count++];

        switch ((enum operation)shape->operations[i]) {
        case OPERATION_PUT:
            required_object(answer, response, "response_put");
            break;
        case OPERATION_DELETE:
            response = required_object(answer, response, "response_delete_range");
            result->count = read_number(answer, response, "deleted", 0);
            break;
        case OPERATION_GET:
            read_range(answer, required_object(answer, response, "response_range"), result);
            break;
        }
    }
}

static void keep_text(struct answer *answer, struct etcd_bytes text)
{
    text_escape(answer->text, sizeof answer->text, text.data, text.size);
}

static void read_watch(struct answer *answer, json_object *root)
{
    json_object *result = required_object(answer, root, "result");
    json_object *events = member(answer, result, "events", json_type_array);

    if (read_flag(answer, result, "canceled")) {
        answer->compact_revision = read_number(answer, result, "compact_revision", 0);
        keep_text(answer, read_string(answer, result, "cancel_reason"));
        answer->form = ANSWER_CANCELED;
        return;
    }
    read_header(answer, result, 0);
    for (size_t i = 0; i < length_of(events) && answer->form == ANSWER_SOUND; i++) {
        json_object *object = json_object_array_get_idx(events, i);
        struct etcd_bytes type = read_string(answer, object, "type");
        struct etcd_event event = {.is_delete = strcmp(type.data, "DELETE") == 0};

        if (!event.is_delete && type.size > 0 && strcmp(type.data, "PUT") != 0)
            reject(answer, "type");
        read_kv(answer, required_object(answer, object, "kv"), event.is_delete, &event.kv);
        if (answer->form == ANSWER_SOUND)
            answer->events[answer->event_count++] = event;
    }
}

static void read_login(struct answer *answer, json_object *root)
{
    struct etcd_bytes token = read_string(answer, root, "token");

    read_header(answer, root, 0);
    if (token.size == 0 || token.size > ANSWER_TOKEN_MAX)
        reject(answer, "token");
    for (size_t i = 0; i < token.size; i++) {
        if (!isgraph((unsigned char)token.data[i]))
            reject(answer, "token");
    }
    answer->token = memcpy(answer->bytes, token.data, token.size + 1);
}

/* A call's error is the whole reply, and a stream's is its member "error". False if it is none. */
static bool read_error(struct answer *answer, json_object *root)
{
    json_object *error = json_object_object_get(root, "error");
    json_object *code;

    if (!json_object_is_type(error, json_type_object))
        error = root;
    if (!json_object_object_get_ex(error, "grpc_code", &code) &&
        !json_object_object_get_ex(error, "code", &code))
        return false;
    if (!json_object_is_type(code, json_type_int))
        return false;
    answer->code = json_object_get_int(code);
    keep_text(answer, read_string(answer, error, "message"));
    answer->form = ANSWER_ERROR;
    return true;
}

/* Makes room for all that the text can hold: each key and each event is an object. */
static bool reserve(struct answer *answer, struct etcd_bytes json, enum call_kind kind)
{
    size_t objects = 0, values = 0;

    for (size_t i = 0; i < json.size; i++) {
        objects += json.data[i] == '{' || json.data[i] == '[';
        values += json.data[i] == ',';
    }
    if (json.size > ETCD_REPLY_BYTES_MAX || objects > ANSWER_OBJECTS_MAX ||
        values > ANSWER_VALUES_MAX) {
        answer->form = ANSWER_OVERSIZED;
        return false;
    }
    answer->bytes = malloc(json.size + 1);
    if (kind == CALL_WATCH)
        answer->events = calloc(objects + 1, sizeof *answer->events);
    else
        answer->kvs = calloc(objects + 1, sizeof *answer->kvs);
    if (answer->bytes == NULL || (answer->events == NULL && answer->kvs == NULL))
        answer->form = ANSWER_NO_MEMORY;
    return answer->form == ANSWER_SOUND;
}

static json_object *parse_object(struct answer *answer, struct etcd_bytes json)
{
    json_tokener *tokener = json_tokener_new_ex(DEPTH_MAX);
    json_object *root;

    if (tokener == NULL) {
        answer->form = ANSWER_NO_MEMORY;
        return NULL;
    }
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    root = json_tokener_parse_ex(tokener, json.data, (int)json.size);
    if (!json_object_is_type(root, json_type_object) ||
        json_tokener_get_parse_end(tokener) != json.size) {
        answer->form = ANSWER_MALFORMED;
        snprintf(answer->text, sizeof answer->text, "it is not a JSON object");
    }
    json_tokener_free(tokener);
    return root;
}

void answer_parse(struct answer *answer, struct etcd_bytes json, enum call_kind kind,
                  const struct txn_shape *shape)
{
    json_object *root;

    *answer = (struct answer){.form = ANSWER_SOUND};
    if (!reserve(answer, json, kind))
        return;
    root = parse_object(answer, json);
    if (answer->form == ANSWER_SOUND && !read_error(answer, root)) {
        if (kind == CALL_TXN)
            read_txn(answer, root, shape);
        else if (kind == CALL_WATCH)
            read_watch(answer, root);
        else
            read_login(answer, root);
    }
    json_object_put(root);
}

void answer_deinit(struct answer *answer)
{
    free(answer->kvs);
    free(answer->events);
    free(answer->bytes);
}
