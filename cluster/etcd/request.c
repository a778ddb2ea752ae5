/* Keys and values travel in base64, so but for a login no text here needs escaping. */
#include "cluster/etcd/request.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <json.h>
#include <openssl/evp.h>
#include <stdarg.h>
#include <stdlib.h>

/* JSON that is being written. After a failure it takes no more. */
struct draft {
    struct evbuffer *text;
    bool failed;
};

struct etcd_txn {
    struct draft conditions, operations;
    struct txn_shape shape;
    size_t size_bytes;
    const char *refusal;
};

static bool draft_is_open(struct draft *draft)
{
    if (draft->text == NULL && !draft->failed)
        draft->text = evbuffer_new();
    draft->failed |= draft->text == NULL;
    return !draft->failed;
}

static void draft_drop(struct draft *draft)
{
    if (draft->text != NULL)
        evbuffer_free(draft->text);
    draft->text = NULL;
}

__attribute__((format(printf, 2, 3))) static void add(struct draft *draft, const char *format, ...)
{
    va_list arguments;

    if (!draft_is_open(draft))
        return;
    va_start(arguments, format);
    draft->failed = evbuffer_add_vprintf(draft->text, format, arguments) < 0;
    va_end(arguments);
}

/* Moves all of part to the end of draft. */
static void add_draft(struct draft *draft, struct draft *part)
{
    draft->failed |= part->failed;
    if (part->text != NULL && draft_is_open(draft))
        draft->failed = evbuffer_add_buffer(draft->text, part->text) < 0;
}

static void add_bytes(struct draft *draft, const char *name, struct etcd_bytes bytes)
{
    struct evbuffer_iovec room;

    add(draft, "\"%s\":\"", name);
    if (draft->failed ||
        evbuffer_reserve_space(draft->text, (ssize_t)(bytes.size / 3 * 4 + 5), &room, 1) != 1) {
        draft->failed = true;
        return;
    }
    room.iov_len =
        (size_t)EVP_EncodeBlock(room.iov_base, (const unsigned char *)bytes.data, (int)bytes.size);
    evbuffer_commit_space(draft->text, &room, 1);
    add(draft, "\"");
}

/* The first key after all those with the prefix. If there is none, etcd takes a NUL for it. */
static void add_range_end(struct draft *draft, struct etcd_bytes prefix)
{
    unsigned char *end = calloc(1, prefix.size + 1);
    size_t size = prefix.size;

    if (end == NULL) {
        draft->failed = true;
        return;
    }
    while (size > 0 && (unsigned char)prefix.data[size - 1] == UINT8_MAX)
        size--;
    if (size > 0) {
        memcpy(end, prefix.data, size);
        end[size - 1]++;
    }
    add(draft, ",");
    add_bytes(draft, "range_end", (struct etcd_bytes){(const char *)end, size > 0 ? size : 1});
    free(end);
}

static void add_range(struct draft *draft, struct etcd_bytes key, enum etcd_scope scope)
{
    add_bytes(draft, "key", key);
    if (scope == ETCD_PREFIX)
        add_range_end(draft, key);
}

static char *draft_finish(struct draft *draft)
{
    size_t size = draft->failed ? 0 : evbuffer_get_length(draft->text);
    char *text = draft->failed ? NULL : malloc(size + 1);

    if (text != NULL) {
        evbuffer_remove(draft->text, text, size);
        text[size] = '\0';
    }
    draft_drop(draft);
    return text;
}

struct etcd_txn *etcd_txn_new(void)
{
    return calloc(1, sizeof(struct etcd_txn));
}

void etcd_txn_free(struct etcd_txn *txn)
{
    if (txn == NULL)
        return;
    draft_drop(&txn->conditions);
    draft_drop(&txn->operations);
    free(txn);
}

static bool has_room(struct etcd_txn *txn, uint32_t count, size_t size_bytes)
{
    if (count >= ETCD_TXN_OPS_MAX) {
        txn->refusal = "a transaction for etcd has more than 128 operations";
        return false;
    }
    if (size_bytes > ETCD_TXN_BYTES_MAX - txn->size_bytes)
        txn->refusal = "a transaction for etcd is larger than 1 MiB";
    else
        txn->size_bytes += size_bytes;
    return txn->refusal == NULL;
}

void etcd_txn_if(struct etcd_txn *txn, struct etcd_bytes key, enum etcd_field field,
                 int64_t revision)
{
    bool is_create = field == ETCD_CREATE_REVISION;

    if (txn == NULL || !has_room(txn, txn->shape.condition_count, key.size))
        return;
    add(&txn->conditions, "%s{", txn->shape.condition_count++ > 0 ? "," : "");
    add_bytes(&txn->conditions, "key", key);
    add(&txn->conditions, ",\"target\":\"%s\",\"%s_revision\":\"%" PRId64 "\"}",
        is_create ? "CREATE" : "MOD", is_create ? "create" : "mod", revision);
}

/* Opens an operation, which the caller closes with two braces. NULL if there is no room. */
static struct draft *begin(struct etcd_txn *txn, enum operation operation, size_t size_bytes)
{
    static const char *const names[] = {
        [OPERATION_PUT] = "put", [OPERATION_DELETE] = "delete_range", [OPERATION_GET] = "range"};
    uint32_t index;

    if (txn == NULL || !has_room(txn, txn->shape.operation_count, size_bytes))
        return NULL;
    index = txn->shape.operation_count++;
    txn->shape.operations[index] = (uint8_t)operation;
    add(&txn->operations, "%s{\"request_%s\":{", index > 0 ? "," : "", names[operation]);
    return &txn->operations;
}

void etcd_txn_put(struct etcd_txn *txn, struct etcd_bytes key, struct etcd_bytes value)
{
    struct draft *draft = begin(txn, OPERATION_PUT, key.size + value.size);

    if (draft == NULL)
        return;
    add_bytes(draft, "key", key);
    add(draft, ",");
    add_bytes(draft, "value", value);
    add(draft, "}}");
}

void etcd_txn_delete(struct etcd_txn *txn, struct etcd_bytes key)
{
    struct draft *draft = begin(txn, OPERATION_DELETE, key.size);

    if (draft == NULL)
        return;
    add_bytes(draft, "key", key);
    add(draft, "}}");
}

void etcd_txn_get(struct etcd_txn *txn, struct etcd_bytes key, enum etcd_scope scope,
                  uint32_t limit)
{
    struct draft *draft = begin(txn, OPERATION_GET, scope == ETCD_PREFIX ? 2 * key.size : key.size);

    if (draft == NULL)
        return;
    add_range(draft, key, scope);
    if (limit > 0)
        add(draft, ",\"limit\":\"%" PRIu32 "\"", limit);
    add(draft, "}}");
}

void txn_get_page(struct etcd_txn *txn, struct etcd_bytes prefix, struct etcd_bytes first,
                  uint32_t limit, int64_t revision)
{
    struct draft *draft = begin(txn, OPERATION_GET, first.size + prefix.size);

    if (draft == NULL)
        return;
    add_bytes(draft, "key", first);
    add_range_end(draft, prefix);
    add(draft, ",\"limit\":\"%" PRIu32 "\",\"revision\":\"%" PRId64 "\"}}", limit, revision);
}

char *request_for_txn(struct etcd_txn *txn, struct txn_shape *shape, const char **refusal)
{
    struct draft draft = {0};

    if (txn == NULL)
        return NULL;
    *shape = txn->shape;
    *refusal = txn->refusal;
    draft.failed = txn->refusal != NULL;
    add(&draft, "{\"compare\":[");
    add_draft(&draft, &txn->conditions);
    add(&draft, "],\"success\":[");
    add_draft(&draft, &txn->operations);
    add(&draft, "]}");
    etcd_txn_free(txn);
    return draft_finish(&draft);
}

char *request_for_watch(struct etcd_bytes prefix, int64_t start_revision)
{
    struct draft draft = {0};

    add(&draft, "{\"create_request\":{");
    add_range(&draft, prefix, ETCD_PREFIX);
    add(&draft, ",\"start_revision\":\"%" PRId64 "\"}}", start_revision);
    return draft_finish(&draft);
}

static void add_string(struct draft *draft, const char *name, const char *text)
{
    json_object *string = json_object_new_string(text);
    const char *quoted = string != NULL ? json_object_to_json_string(string) : NULL;

    if (quoted != NULL)
        add(draft, "\"%s\":%s", name, quoted);
    else
        draft->failed = true;
    json_object_put(string);
}

char *request_for_login(const char *user, const char *password)
{
    struct draft draft = {0};

    add(&draft, "{");
    add_string(&draft, "name", user);
    add(&draft, ",");
    add_string(&draft, "password", password);
    add(&draft, "}");
    return draft_finish(&draft);
}
