/*
 * Siblings are the running sessions that share one description of the liveness file, and so one
 * process and one fate. Most groups of them have a single member. The hints of a death come for the
 * group: from its connection, from a pidfd, and from the link that its description was opened
 * through. It is then enough to ask the kernel about the first member.
 *
 * Members are named by their slots, and 0 means none. The reaper's thread uses all this.
 */
#ifndef DAEMON_MANAGER_SIBLINGS_H
#define DAEMON_MANAGER_SIBLINGS_H

#include "shm/core/table.h"

enum {
    SIBLINGS_FIRST_TAG = 16 /* the least data.u64 of the descriptors that go into epoll_fd */
};

/* NULL without memory. */
struct siblings *siblings_new(const struct table *table, int epoll_fd);
void siblings_free(struct siblings *siblings);

/* Adds a session to the group with an id from slot_sibling_group, which is made if need be. */
void siblings_add(struct siblings *siblings, uint32_t slot, uint64_t group_id, int32_t pid);

/* Takes a member out, and returns the first of those that remain. The last closes the group. */
uint32_t siblings_remove(struct siblings *siblings, uint32_t slot);

/* The first member of a member's group. */
uint32_t siblings_first(const struct siblings *siblings, uint32_t slot);

/* Whether a member's group has a connection that has not ended. */
bool siblings_are_connected(const struct siblings *siblings, uint32_t slot);

/* Gives a member's group a connection, in place of any other, and takes the socket. */
void siblings_connect(struct siblings *siblings, uint32_t slot, int socket);

/* Closes those descriptors of a member's group that have given their hint. */
void siblings_close_spent(struct siblings *siblings, uint32_t slot);

/* Is told of a member that should be checked. */
typedef void member_function(void *arg, uint32_t slot);

/*
 * Takes an event from epoll_fd, and passes on the members that say they have left. If the whole
 * group may have died, it returns the first member.
 */
uint32_t siblings_take_event(struct siblings *siblings, uint64_t tag, member_function *has_left,
                             void *arg);

/* Passes on those in a member's group whose slots say that they have left. */
void siblings_find_left(const struct siblings *siblings, uint32_t slot, member_function *has_left,
                        void *arg);

/* Passes on the first member of each group whose description was opened through a slot's link. */
void siblings_find_linked(const struct siblings *siblings, uint32_t link_slot,
                          member_function *found, void *arg);

#endif
