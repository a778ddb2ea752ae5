/*
 * Finds the sessions that have ended, and cleans up after them. The end of a connection, a pidfd
 * and inotify only say when to check; the liveness file gives the verdict. One thread uses it.
 */
#ifndef DAEMON_MANAGER_REAPER_H
#define DAEMON_MANAGER_REAPER_H

#include "daemon/base/registry.h"
#include "shm/core/liveness.h"

struct reaper;

/* NULL without memory. Descriptors go into epoll_fd as siblings.h says. */
struct reaper *reaper_new(const struct agent *agent, struct registry *registry, int epoll_fd);
void reaper_free(struct reaper *reaper);

/* Takes charge of every slot in use but the agent's own: an earlier daemon's, and its clients'. */
int reaper_adopt(struct reaper *reaper); /* 0 or -ENOMEM */

/*
 * Takes charge of a session that was just admitted. Returns whether it and its siblings lack a
 * connection, which reaper_connect must then give them. That takes the socket.
 */
bool reaper_watch(struct reaper *reaper, uint32_t slot, const struct identity *who);
void reaper_connect(struct reaper *reaper, uint32_t slot, int socket);

/* A running session may have ended, and no other hint will say so. */
void reaper_suspect(struct reaper *reaper, uint32_t slot);

/* Makes a check due for each session that has disconnected, whether or not it could say so. */
void reaper_find_left(struct reaper *reaper);

/* The session in a slot is about to get a descriptor that keeps its holds. */
void reaper_expect_keep(struct reaper *reaper, uint32_t slot);

/* Whether a slot's session, as far as is known, can still run. */
bool reaper_sees_alive(const struct reaper *reaper, uint32_t slot);

/*
 * Hints: an event from epoll_fd; the closing of a description of the liveness file that was opened
 * through a slot's link; and the closing of one that may be anybody's.
 */
void reaper_hint(struct reaper *reaper, uint64_t tag);
void reaper_hint_link(struct reaper *reaper, uint32_t slot, enum liveness_byte byte);
void reaper_hint_close(struct reaper *reaper);

/* Does a bounded share of what is due. */
void reaper_run(struct reaper *reaper);

/* When reaper_run is next wanted, or NO_DEADLINE. */
int64_t reaper_due_ns(const struct reaper *reaper);

/*
 * Checks, due or not, every session that may have ended, and gives each that has its first slice,
 * which is the only one that a small session needs. Give it all pending hints first.
 */
void reaper_settle(struct reaper *reaper);

/* Whether work is under way that may free a slot, and that needs nothing but time. */
bool reaper_may_free_slot(const struct reaper *reaper);

/* For NOTICE_MARKS_CLEARED. */
void reaper_note_cleared_marks(struct reaper *reaper);

#endif
