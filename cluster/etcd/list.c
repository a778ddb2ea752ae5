#include "cluster/etcd/list.h"

#include "cluster/etcd/request.h"

#include <stdlib.h>

struct etcd_listing {
    struct etcd_client *client;
    struct etcd_list_handler handler;
    uint32_t timeout_ms, page_keys;
    struct etcd_call *call;
    int64_t revision; /* 0 before the first page */
    char *next_key;   /* the least that the next page can have; NULL before the first page */
    size_t next_size;
    bool is_in_callback, is_canceled;
    size_t prefix_size;
    char prefix[];
};

static void on_page(const struct etcd_reply *reply, void *argument);

static struct etcd_bytes prefix_of(const struct etcd_listing *listing)
{
    return (struct etcd_bytes){listing->prefix, listing->prefix_size};
}

static struct etcd_bytes next_key_of(const struct etcd_listing *listing)
{
    if (listing->next_key == NULL)
        return prefix_of(listing);
    return (struct etcd_bytes){listing->next_key, listing->next_size};
}

static bool ask_for_page(struct etcd_listing *listing)
{
    struct etcd_txn *txn = etcd_txn_new();

    txn_get_page(txn, prefix_of(listing), next_key_of(listing), listing->page_keys,
                 listing->revision);
    listing->call =
        etcd_commit(listing->client, txn, ETCD_ORDINARY, listing->timeout_ms, on_page, listing);
    return listing->call != NULL;
}

static void end_with(struct etcd_listing *listing, const struct etcd_reply *reply)
{
    struct etcd_list_handler handler = listing->handler;

    etcd_list_cancel(listing);
    handler.end(reply, handler.argument);
}

static void fail(struct etcd_listing *listing, enum etcd_failure failure, const char *problem)
{
    end_with(listing,
             &(struct etcd_reply){.outcome = ETCD_REFUSED, .failure = failure, .problem = problem});
}

/* The least key that comes after another is that one and its NUL. */
static struct etcd_bytes key_after(struct etcd_bytes key)
{
    return (struct etcd_bytes){key.data, key.size + 1};
}

/* Since each page must get further than the last, a listing cannot go in circles. */
static bool is_in_order(const struct etcd_listing *listing, const struct etcd_result *page)
{
    struct etcd_bytes least = next_key_of(listing);

    for (size_t i = 0; i < page->kv_count; i++) {
        struct etcd_bytes key = page->kvs[i].key;
        int order = memcmp(key.data, least.data, key.size < least.size ? key.size : least.size);

        if (!etcd_has_prefix(key, prefix_of(listing)) || order < 0 ||
            (order == 0 && key.size < least.size))
            return false;
        least = key_after(key);
    }
    return page->kv_count > 0 || !page->more;
}

static bool go_on_after(struct etcd_listing *listing, struct etcd_bytes key)
{
    struct etcd_bytes next = key_after(key);

    free(listing->next_key);
    listing->next_key = malloc(next.size);
    if (listing->next_key == NULL)
        return false;
    memcpy(listing->next_key, next.data, next.size);
    listing->next_size = next.size;
    return ask_for_page(listing);
}

static void take_page(struct etcd_listing *listing, const struct etcd_reply *reply)
{
    const struct etcd_result *page = &reply->results[0];

    if (listing->revision == 0)
        listing->revision = reply->revision;
    listing->is_in_callback = true;
    if (page->kv_count > 0)
        listing->handler.page(page->kvs, page->kv_count, listing->handler.argument);
    listing->is_in_callback = false;
    if (listing->is_canceled)
        etcd_list_cancel(listing);
    else if (!page->more)
        end_with(listing, &(struct etcd_reply){.outcome = ETCD_DONE,
                                               .problem = "",
                                               .cluster_id = reply->cluster_id,
                                               .revision = listing->revision,
                                               .succeeded = true});
    else if (!go_on_after(listing, page->kvs[page->kv_count - 1].key))
        fail(listing, ETCD_OVERLOADED, "out of memory");
}

static void on_page(const struct etcd_reply *reply, void *argument)
{
    struct etcd_listing *listing = argument;

    listing->call = NULL;
    if (reply->failure == ETCD_OVERSIZED && listing->page_keys > 1) {
        listing->page_keys = (listing->page_keys + 3) / 4;
        if (!ask_for_page(listing))
            fail(listing, ETCD_OVERLOADED, "out of memory");
    } else if (reply->outcome != ETCD_DONE) {
        end_with(listing, reply);
    } else if (!is_in_order(listing, &reply->results[0])) {
        fail(listing, ETCD_BAD_REPLY,
             "etcd sent a malformed list, with keys that are out of order or were not asked for; "
             "check that endpoints has only etcd's client URLs");
    } else {
        take_page(listing, reply);
    }
}

struct etcd_listing *etcd_list(struct etcd_client *client, struct etcd_bytes prefix,
                               uint32_t timeout_ms, const struct etcd_list_handler *handler)
{
    struct etcd_listing *listing = calloc(1, sizeof *listing + prefix.size);

    if (listing == NULL)
        return NULL;
    listing->client = client;
    listing->handler = *handler;
    listing->timeout_ms = timeout_ms;
    listing->page_keys = ETCD_PAGE_KEYS;
    listing->prefix_size = prefix.size;
    memcpy(listing->prefix, prefix.data, prefix.size);
    if (ask_for_page(listing))
        return listing;
    free(listing);
    return NULL;
}

void etcd_list_cancel(struct etcd_listing *listing)
{
    if (listing == NULL)
        return;
    listing->is_canceled = true;
    if (listing->is_in_callback)
        return;
    etcd_call_cancel(listing->call);
    free(listing->next_key);
    free(listing);
}
