#include "cluster/keeper/term.h"

#include "cluster/keeper/key.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define TOO_LATE "no heartbeat reached etcd within the ttl"

enum {
    /* The deadline comes this fraction of the ttl early, for clocks that run at different rates. */
    MARGIN_DIVISOR = 20
};

static bool read_boot_id(struct membership *membership, struct problem *problem)
{
    CLOSED_ON_RETURN int fd = open(BOOT_ID_PATH, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || read(fd, membership->boot_id, sizeof membership->boot_id - 1) < 0)
        return problem_set(problem, "cannot read " BOOT_ID_PATH ": %s. Mount /proc",
                           strerror(errno));
    return true;
}

static void resume(struct keeper *keeper, const struct standing *found)
{
    struct term *term = &keeper->term;

    /* Other hosts count on the ttl that they have seen, so it stays for the term. */
    if (found->membership.ttl_ms != term->membership.ttl_ms)
        log_message(LOG_NOTICE,
                    "the ttl stays %" PRIu32 " ms, since this host has cluster keys. To change it, "
                    "restart holdfast-etcd while none is held",
                    found->membership.ttl_ms);
    term->membership.incarnation = found->membership.incarnation;
    term->membership.cluster_hash = found->membership.cluster_hash;
    term->membership.host_revision = found->membership.host_revision;
    term->membership.ttl_ms = found->membership.ttl_ms;
    term->deadline_ns = found->deadline_ns;
    term->phase = PHASE_RESUMING;
    term->must_adopt = true;
}

bool term_init(struct keeper *keeper, struct problem *problem)
{
    struct term *term = &keeper->term;
    struct membership *own = &term->membership;
    struct standing found;
    bool is_this_boot;

    if (!read_boot_id(own, problem))
        return false;
    memcpy(own->host, keeper->options.config->host, sizeof own->host);
    own->ttl_ms = keeper->options.config->ttl_ms;
    /* No process makes an entry a nanosecond, so this is above the serials of earlier ones. */
    term->last_serial = (uint64_t)keeper->started_ns;

    cluster_standing(keeper->table, &found);
    is_this_boot = strncmp(found.membership.boot_id, own->boot_id, sizeof own->boot_id) == 0;
    /* A tiny deadline is from a process that died in ending the term, and hides the true one. */
    if (is_this_boot && found.membership.incarnation != 0 && found.deadline_ns > MILLISECOND_NS) {
        resume(keeper, &found);
        term_check_deadline(keeper, keeper->started_ns);
    } else {
        cluster_end_term(keeper->table);
    }
    cluster_set_membership(keeper->table, own);
    return true;
}

uint64_t term_cluster_hash(const struct keeper *keeper, uint64_t cluster_id)
{
    return XXH3_64bits_withSeed(keeper->prefix, strlen(keeper->prefix), cluster_id);
}

void term_begin(struct keeper *keeper, uint64_t incarnation, int64_t revision)
{
    struct membership *own = &keeper->term.membership;

    own->incarnation = incarnation;
    own->host_revision = revision;
    own->cluster_hash = term_cluster_hash(keeper, etcd_client_cluster_id(keeper->options.etcd));
    cluster_set_membership(keeper->table, own);
    keeper->term.phase = PHASE_MEMBER;
}

bool term_extend(struct keeper *keeper, int64_t sent_ns)
{
    int64_t deadline_ns = sent_ns + keeper_ttl_ns(keeper) - keeper_ttl_ns(keeper) / MARGIN_DIVISOR;

    if (!cluster_extend(keeper->table, deadline_ns)) {
        term_end(keeper, TOO_LATE);
        return false;
    }
    keeper->term.deadline_ns = deadline_ns;
    return true;
}

void term_end(struct keeper *keeper, const char *reason)
{
    struct term *term = &keeper->term;
    struct cluster_key *key;

    if (term->phase != PHASE_MEMBER && term->phase != PHASE_RESUMING)
        return;
    cluster_end_term(keeper->table);
    if (reason != NULL) {
        keeper->stats.lapses++;
        log_event(NULL, LOG_ERR, &(struct log_fields){.event = "lapse"},
                  "this host has lost its cluster keys: %s", reason);
    }
    term->former = term->membership.incarnation;
    term->former_until_ns = term->deadline_ns;
    term->phase = PHASE_OUTSIDE;
    term->must_adopt = false;
    keeper->writer.put_revision = 0;
    term->deadline_ns = 0;
    term->membership.incarnation = 0;
    term->membership.host_revision = 0;
    term->membership.ttl_ms = keeper->options.config->ttl_ms;
    cluster_set_membership(keeper->table, &term->membership);

    keys_for_each (key, &keeper->keys.all, KEY_KNOWN) {
        key_clear_granted(key);
        key_set_tenure(key, 0);
        key->waiting = (struct claim){0};
        key_touch(key);
    }
    etcd_call_cancel(keeper->heartbeat.call);
    keeper->heartbeat.call = NULL;
    timer_set(keeper->heartbeat.timer, 0);
}

void term_check_deadline(struct keeper *keeper, int64_t now_ns)
{
    if (now_ns >= keeper->term.deadline_ns)
        term_end(keeper, TOO_LATE);
}

void term_note_revision(struct keeper *keeper, int64_t revision)
{
    struct term *term = &keeper->term;

    /* Beyond that, no key is granted, and the sum might overflow. */
    if (revision <= TOKEN_OFFSET_MAX && term->offset + revision > term->highest)
        term->highest = term->offset + revision;
}

bool term_is_behind(const struct keeper *keeper, int64_t floor, int64_t revision)
{
    return revision < floor - keeper->term.offset;
}

bool term_check_revision(struct keeper *keeper, int64_t floor, int64_t revision)
{
    if (term_is_behind(keeper, floor, revision)) {
        term_end_restored(keeper);
        return false;
    }
    term_note_revision(keeper, revision);
    return true;
}

void term_end_restored(struct keeper *keeper)
{
    term_end(keeper, "etcd has gone back to an earlier state, as after a restore");
    /* Other hosts may hold keys that etcd has forgotten. */
    keeper->term.join_after_ns = cluster_clock_ns() + keeper_ttl_ns(keeper);
}

void term_finish(struct keeper *keeper)
{
    if (keeper->term.phase == PHASE_ENDED)
        return;
    keeper->term.phase = PHASE_ENDED;
    etcd_call_cancel(keeper->heartbeat.call);
    keeper->heartbeat.call = NULL;
    event_active(keeper->end, EV_TIMEOUT, 0);
}
