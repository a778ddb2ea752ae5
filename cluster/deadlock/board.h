/* The hosts' reports as etcd has them, and the writing of this host's. */
#ifndef CLUSTER_DEADLOCK_BOARD_H
#define CLUSTER_DEADLOCK_BOARD_H

#include "cluster/deadlock/report.h"
#include "cluster/keeper/view.h"
#include "shm/cluster/host.h"

struct posting {
    uint64_t incarnation;
    char *text; /* NULL if it was too large, or there was no memory */
    size_t size;
    struct report report; /* empty unless it has been decoded, and was sound */
    bool is_decoded;
};

/* Start with all zero but the keeper. */
struct board {
    const struct keeper *keeper;
    struct posting postings[CLUSTER_HOSTS_MAX]; /* in order of incarnation */
    uint32_t count;
    struct etcd_call *call;
    int64_t retry_ns; /* unless the last write comes back through the watch before then */
};

/* As view_observer.report. Returns whether the report is this host's. */
bool board_note(struct board *board, uint64_t incarnation, const struct etcd_bytes *value);

void board_forget(struct board *board);
void board_deinit(struct board *board);

/*
 * Lists the reports of the live hosts in order of incarnation, with own in place of this host's.
 * Returns their number, and gives the question that etcd has from this host.
 */
uint32_t board_read(struct board *board, const struct report *own,
                    const struct report *out[CLUSTER_HOSTS_MAX + 1], int64_t *stored_question);

/*
 * Works towards etcd's having this text as the host's report, or none if it is NULL. True if that
 * is so, and false if the caller should try again later. A write that etcd applies late comes to
 * board_note like any other, and the next call undoes it.
 */
bool board_publish(struct board *board, const char *text);

#endif
