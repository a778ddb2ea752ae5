/*
 * Stands in for holdfast-etcd, with no etcd: the test's own process joins the table as its keeper,
 * and may then call all of shm/cluster on keeper->table. Add keeper.c to a program that links
 * $(INSIDE_TEST_LIBS).
 */
#ifndef TESTS_SUPPORT_KEEPER_H
#define TESTS_SUPPORT_KEEPER_H

#include "client/holdfast.h"
#include "shm/cluster/doorbell.h"
#include "shm/cluster/petition.h"
#include "shm/cluster/tenure.h"

#include <sys/types.h>

struct fake_keeper {
    hf_session *session; /* session_close on it is the end of holdfast-etcd */
    const struct agent *agent;
    const struct table *table;
    uint64_t revision; /* the base of the latest tokens */
};

/* Joins on the daemon that was started last, as host "here", in touch for ttl_ms from now. */
struct fake_keeper *fake_keeper_join(uint32_t ttl_ms);

/* A heartbeat: the host is in touch for so long from now. It never brings the deadline forward. */
void fake_keeper_extend(struct fake_keeper *keeper, int64_t ms);

/* Puts the deadline so far from now, which may be 0 or less, as only the passing of time could. */
void fake_keeper_set_time_left(struct fake_keeper *keeper, int64_t ms);

/* Adds a set of modes to the name's tenure, with higher tokens, and opens them all. */
uint32_t fake_keeper_give(struct fake_keeper *keeper, const char *name, unsigned modes);

/* Waits until a session, or for 0 any, has a petition that has had no answer. */
struct petition_copy *fake_keeper_await(struct fake_keeper *keeper, uint64_t session);

/* Gives the host all of a petition's names in its mode, and admits it. Or answers PETITION_FULL. */
void fake_keeper_admit(struct fake_keeper *keeper, const struct petition_copy *petition);

/*
 * Starts a process that does that for every petition while the host is in touch, but for names that
 * begin with "remote": those it leaves to host "there", and answers a try for one PETITION_BUSY.
 * Until it is killed the test must change no tenure, nor end the term.
 */
pid_t fake_keeper_serve(struct fake_keeper *keeper);

#endif
