#include "cluster/keeper/mirror.h"

#include "cluster/etcd/list.h"
#include "cluster/etcd/watch.h"
#include "cluster/keeper/claim.h"
#include "cluster/keeper/heartbeat.h"
#include "cluster/keeper/hosts.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/term.h"
#include "cluster/keeper/trouble.h"

#define NO_MEMORY "holdfast-etcd is out of memory. Raise its limit"

enum {
    CALL_TIMEOUT_MS = 5000,
    RETRY_MS = 100,
    OVERFLOW_RETRY_MS = 5000,
    SILENCE_MS = 2000, /* from a heartbeat until the watch must show something */
    STALL_MS = 15000,  /* beyond the ttl */
};

void mirror_stop(struct keeper *keeper)
{
    struct mirror *mirror = &keeper->mirror;

    etcd_list_cancel(mirror->listing);
    etcd_watch_cancel(mirror->watch);
    mirror->listing = NULL;
    mirror->watch = NULL;
    mirror->is_current = false;
    mirror->retry_ns = 0;
    mirror->expected_revision = 0;
}

static void fail(struct keeper *keeper, const char *problem, int64_t retry_ms)
{
    trouble_set(keeper, TROUBLE_MIRROR, problem);
    mirror_stop(keeper);
    keeper->mirror.retry_ns = cluster_clock_ns() + retry_ms * MILLISECOND_NS;
}

static void overflow(struct keeper *keeper)
{
    struct problem problem;

    problem_set(&problem,
                "etcd has more under %s/ than holdfast-etcd has memory for, or over %d hosts, %d "
                "entries or %d entries of one key. Delete what does not belong there, or split the "
                "cluster over several prefixes",
                keeper->prefix, MIRROR_HOSTS_MAX, MIRROR_ENTRIES_MAX, QUEUE_ENTRIES_MAX);
    fail(keeper, problem.text, OVERFLOW_RETRY_MS);
}

static void report(const struct keeper *keeper, const struct path *path,
                   const struct etcd_bytes *value)
{
    if (keeper->observer.report != NULL)
        keeper->observer.report(path->id.incarnation, value, keeper->observer.argument);
}

static bool put_entry(struct keeper *keeper, const struct path *path, const struct etcd_kv *kv)
{
    struct cluster_key *key = key_get(keeper, path->name, path->name_length);
    struct queue_entry entry;

    if (key == NULL)
        return false;
    key_touch(key);
    entry_parse(&entry, path->id, kv);
    if (!queue_put(key, &entry))
        return false;
    keeper->has_unsaved_tokens = true;
    return true;
}

/* False if there is no room for it. */
static bool apply_put(struct keeper *keeper, const struct etcd_kv *kv)
{
    struct path path;

    format_parse_path(kv->key, keeper->prefix, &path);
    if (path.kind == PATH_ENTRY)
        return put_entry(keeper, &path, kv);
    if (path.kind == PATH_HOST)
        return host_put(keeper, path.id.incarnation, kv);
    if (path.kind == PATH_REPORT)
        report(keeper, &path, &kv->value);
    else if (path.kind == PATH_TOKENS)
        keeper->mirror.offset_revision = kv->mod_revision;
    return true;
}

static void delete_entry(struct keeper *keeper, const struct path *path)
{
    struct cluster_key *key = key_find(keeper, path->name, path->name_length);

    if (key != NULL) {
        queue_delete(key, path->id);
        key_touch(key);
    }
}

static void delete_host(struct keeper *keeper, uint64_t incarnation)
{
    struct host *host = host_find(keeper, incarnation);

    if (incarnation == keeper_incarnation(keeper))
        term_end(keeper, "its key in etcd was deleted");
    if (host != NULL) {
        host_remove(keeper, host);
        keys_touch_all(keeper);
    }
}

static void apply_delete(struct keeper *keeper, const struct etcd_kv *kv)
{
    struct path path;

    format_parse_path(kv->key, keeper->prefix, &path);
    if (path.kind == PATH_ENTRY)
        delete_entry(keeper, &path);
    else if (path.kind == PATH_HOST)
        delete_host(keeper, path.id.incarnation);
    else if (path.kind == PATH_REPORT)
        report(keeper, &path, NULL);
    else if (path.kind == PATH_TOKENS)
        keeper->mirror.offset_revision = 0;
}

static void check_offset(struct keeper *keeper)
{
    if (keeper->mirror.offset_revision != keeper->term.offset_revision)
        term_end(keeper, "the offset of tokens was changed");
}

static void on_events(const struct etcd_event *events, size_t count, void *argument)
{
    struct keeper *keeper = argument;
    struct mirror *mirror = &keeper->mirror;
    int64_t known = mirror->revision;

    for (size_t i = 0; i < count; i++) {
        if (events[i].kv.mod_revision <= known)
            continue;
        if (events[i].is_delete) {
            apply_delete(keeper, &events[i].kv);
        } else if (!apply_put(keeper, &events[i].kv)) {
            overflow(keeper);
            return;
        }
        mirror->revision = events[i].kv.mod_revision;
    }
    mirror->progress_ns = cluster_clock_ns();
    term_note_revision(keeper, mirror->revision);
    check_offset(keeper);
    trouble_set(keeper, TROUBLE_MIRROR, "");
}

static void on_broken(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    keeper->mirror.watch = NULL;
    fail(keeper, reply->failure == ETCD_COMPACTED ? "" : reply->problem, RETRY_MS);
}

static void on_page(const struct etcd_kv *kvs, size_t count, void *argument)
{
    struct keeper *keeper = argument;

    for (size_t i = 0; i < count; i++) {
        if (!apply_put(keeper, &kvs[i])) {
            overflow(keeper);
            return;
        }
    }
}

static void on_listed(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;
    struct mirror *mirror = &keeper->mirror;
    const struct etcd_watch_handler handler = {on_events, on_broken, keeper};
    struct path_text path;

    mirror->listing = NULL;
    if (reply->outcome != ETCD_DONE) {
        fail(keeper, reply->problem, RETRY_MS);
        return;
    }
    if (!heartbeat_check_read(keeper, mirror->floor, reply->revision)) {
        fail(keeper, "", RETRY_MS);
        return;
    }
    /*
     * etcd may miss a delete at the first revision of a watch, if it is compacted just then. So the
     * watch starts at a revision that the listing has covered.
     */
    mirror->watch = etcd_watch(keeper->options.etcd, format_root_path(&path, keeper->prefix),
                               reply->revision, CALL_TIMEOUT_MS, &handler);
    if (mirror->watch == NULL) {
        fail(keeper, NO_MEMORY, RETRY_MS);
        return;
    }
    mirror->revision = reply->revision;
    mirror->progress_ns = cluster_clock_ns();
    mirror->is_current = true;
    hosts_end_listing(keeper);
    hosts_publish(keeper);
    check_offset(keeper);
    if (keeper->term.must_adopt)
        claims_adopt(keeper);
    keys_touch_all(keeper);
}

void mirror_start(struct keeper *keeper)
{
    struct mirror *mirror = &keeper->mirror;
    const struct etcd_list_handler handler = {on_page, on_listed, keeper};
    struct path_text path;
    struct cluster_key *key;

    mirror_stop(keeper);
    keys_for_each (key, &keeper->keys.all, KEY_KNOWN) {
        queue_clear(key);
        key_touch(key);
    }
    hosts_begin_listing(keeper);
    if (keeper->observer.forget_reports != NULL)
        keeper->observer.forget_reports(keeper->observer.argument);
    keeper->stats.listings++;
    mirror->offset_revision = 0;
    mirror->floor = keeper->term.highest;
    mirror->listing = etcd_list(keeper->options.etcd, format_root_path(&path, keeper->prefix),
                                CALL_TIMEOUT_MS, &handler);
    if (mirror->listing == NULL)
        fail(keeper, NO_MEMORY, RETRY_MS);
}

void mirror_expect(struct keeper *keeper, int64_t revision, int64_t now_ns)
{
    struct mirror *mirror = &keeper->mirror;

    if (mirror->is_current && mirror->revision >= mirror->expected_revision) {
        mirror->expected_revision = revision;
        mirror->expected_ns = now_ns;
    }
}

static bool is_silent(const struct mirror *mirror, int64_t now_ns)
{
    int64_t since_ns = now_ns - SILENCE_MS * MILLISECOND_NS;

    return mirror->revision < mirror->expected_revision && mirror->expected_ns < since_ns &&
           mirror->progress_ns < since_ns;
}

/* A listing that is under way is left to end, however long it is. */
static bool is_stalled(const struct keeper *keeper, int64_t now_ns)
{
    return keeper->term.phase == PHASE_MEMBER && keeper->mirror.retry_ns != 0 &&
           now_ns - keeper->mirror.progress_ns > keeper_ttl_ns(keeper) + STALL_MS * MILLISECOND_NS;
}

void mirror_tick(struct keeper *keeper, int64_t now_ns)
{
    const struct mirror *mirror = &keeper->mirror;

    if (is_stalled(keeper, now_ns))
        term_end(keeper, "it cannot follow the changes in etcd, so it would not hear of a recall");
    else if (is_silent(mirror, now_ns))
        fail(keeper,
             "the watch on etcd does not show this host's heartbeats. If that goes on, look for a "
             "proxy in between that holds replies back",
             0);
    else if (mirror->retry_ns != 0 && now_ns >= mirror->retry_ns &&
             keeper->term.phase == PHASE_MEMBER &&
             (!keeper->heartbeat.is_failing || keeper->heartbeat.is_full))
        mirror_start(keeper);
}
