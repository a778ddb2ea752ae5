#include "daemon/manager/siblings.h"

#include "daemon/base/descriptor.h"
#include "protocol/message.h"
#include "shm/core/slot.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    /* The smallest send buffer takes more messages than this, so with fewer none was dropped. */
    BACKLOG_THAT_MAY_OVERFLOW = 4,
    READS_MAX = 1024, /* for one event, so that no connection can keep the thread to itself */
};

enum source {
    SOURCE_SOCKET,
    SOURCE_PIDFD,
    SOURCE_COUNT,
};

struct group {
    uint64_t id;
    uint32_t first, last; /* members; 0 in an unused group */
    struct group *next;   /* with the same link, or among the unused */
    int fds[SOURCE_COUNT];
    bool is_spent[SOURCE_COUNT];
};

/* All that is kept for each slot. */
struct place {
    struct group *group;  /* of the slot's session */
    uint32_t prev, next;  /* in that group, the oldest first */
    struct group *linked; /* the groups whose descriptions were opened through the slot's link */
};

struct siblings {
    const struct table *table;
    int epoll_fd;
    int pidfd_limit;
    struct group *groups; /* as many as there are slots */
    uint32_t groups_used; /* none from here on has ever been used */
    struct group *unused;
    struct place places[];
};

struct siblings *siblings_new(const struct table *table, int epoll_fd)
{
    struct siblings *siblings =
        calloc(1, sizeof *siblings + table->slot_count * sizeof(struct place));
    struct group *groups = calloc(table->slot_count, sizeof *groups);
    struct rlimit limit = {0};

    if (siblings == NULL || groups == NULL) {
        free(siblings);
        free(groups);
        return NULL;
    }
    getrlimit(RLIMIT_NOFILE, &limit);
    siblings->table = table;
    siblings->epoll_fd = epoll_fd;
    siblings->pidfd_limit = limit.rlim_cur > INT32_MAX ? INT32_MAX : (int)(limit.rlim_cur / 4);
    siblings->groups = groups;
    return siblings;
}

static void close_sources(struct group *group, bool only_spent)
{
    for (int source = 0; source < SOURCE_COUNT; source++) {
        if (!only_spent || group->is_spent[source])
            descriptor_close(&group->fds[source]);
    }
}

void siblings_free(struct siblings *siblings)
{
    if (siblings == NULL)
        return;
    for (uint32_t i = 0; i < siblings->groups_used; i++)
        close_sources(&siblings->groups[i], false);
    free(siblings->groups);
    free(siblings);
}

static void listen_to(const struct siblings *siblings, struct group *group, enum source source,
                      int operation)
{
    struct epoll_event event = {
        .events = EPOLLIN | EPOLLET,
        .data.u64 =
            SIBLINGS_FIRST_TAG + (uint64_t)(group - siblings->groups) * SOURCE_COUNT + source,
    };

    if (group->fds[source] >= 0 &&
        epoll_ctl(siblings->epoll_fd, operation, group->fds[source], &event) < 0)
        descriptor_close(&group->fds[source]);
}

/* A pidfd is only a second hint, so connections come first when descriptors are scarce. */
static int open_pidfd(const struct siblings *siblings, int32_t pid)
{
    int fd = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

    if (fd >= siblings->pidfd_limit)
        descriptor_close(&fd);
    return fd;
}

/* The link that leads to the group with an id, or that ends the list in which it would be. */
static struct group **find_group(struct siblings *siblings, uint64_t id)
{
    struct group **link =
        &siblings->places[sibling_group_slot(id) % siblings->table->slot_count].linked;

    while (*link != NULL && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static struct group *open_group(struct siblings *siblings, uint64_t id, int32_t pid)
{
    struct group *group = siblings->unused;

    if (group != NULL)
        siblings->unused = group->next;
    else
        group = &siblings->groups[siblings->groups_used++];
    *group = (struct group){.id = id, .fds = {-1, open_pidfd(siblings, pid)}};
    listen_to(siblings, group, SOURCE_PIDFD, EPOLL_CTL_ADD);
    return group;
}

void siblings_add(struct siblings *siblings, uint32_t slot, uint64_t group_id, int32_t pid)
{
    struct group **link = find_group(siblings, group_id);
    struct place *place = &siblings->places[slot];

    if (*link == NULL)
        *link = open_group(siblings, group_id, pid);
    place->group = *link;
    place->prev = place->group->last;
    place->next = 0;
    *(place->prev != 0 ? &siblings->places[place->prev].next : &place->group->first) = slot;
    place->group->last = slot;
}

uint32_t siblings_remove(struct siblings *siblings, uint32_t slot)
{
    struct place *place = &siblings->places[slot];
    struct group *group = place->group;

    *(place->prev != 0 ? &siblings->places[place->prev].next : &group->first) = place->next;
    *(place->next != 0 ? &siblings->places[place->next].prev : &group->last) = place->prev;
    place->group = NULL;
    if (group->first == 0) {
        close_sources(group, false);
        *find_group(siblings, group->id) = group->next;
        group->next = siblings->unused;
        siblings->unused = group;
    }
    return group->first;
}

uint32_t siblings_first(const struct siblings *siblings, uint32_t slot)
{
    return siblings->places[slot].group->first;
}

bool siblings_are_connected(const struct siblings *siblings, uint32_t slot)
{
    const struct group *group = siblings->places[slot].group;

    return group->fds[SOURCE_SOCKET] >= 0 && !group->is_spent[SOURCE_SOCKET];
}

void siblings_connect(struct siblings *siblings, uint32_t slot, int socket)
{
    struct group *group = siblings->places[slot].group;

    descriptor_close(&group->fds[SOURCE_SOCKET]);
    group->fds[SOURCE_SOCKET] = socket;
    group->is_spent[SOURCE_SOCKET] = false;
    listen_to(siblings, group, SOURCE_SOCKET, EPOLL_CTL_ADD);
}

void siblings_close_spent(struct siblings *siblings, uint32_t slot)
{
    close_sources(siblings->places[slot].group, true);
}

void siblings_find_left(const struct siblings *siblings, uint32_t slot, member_function *has_left,
                        void *arg)
{
    for (slot = siblings_first(siblings, slot); slot != 0; slot = siblings->places[slot].next)
        if (GET(siblings->table->slots[slot].state) == SLOT_LEFT)
            has_left(arg, slot);
}

void siblings_find_linked(const struct siblings *siblings, uint32_t link_slot,
                          member_function *found, void *arg)
{
    for (const struct group *group = siblings->places[link_slot].linked; group != NULL;
         group = group->next)
        found(arg, group->first);
}

/* The member that a MESSAGE_LEFT is about, or 0. */
static uint32_t find_leaver(const struct siblings *siblings, const struct group *group,
                            const struct message_head *head)
{
    uint64_t slot = head->value != 0 ? head->value : slot_find(siblings->table, head->session);

    if (head->magic != PROTOCOL_MAGIC || head->type != MESSAGE_LEFT ||
        slot >= siblings->table->slot_count || siblings->places[slot].group != group)
        return 0;
    return (uint32_t)slot;
}

/* Returns whether the connection has ended. */
static bool read_messages(struct siblings *siblings, struct group *group, member_function *has_left,
                          void *arg)
{
    bool has_ended = false;
    int count = 0;

    for (; count < READS_MAX; count++) {
        struct message_head head = {0};
        ssize_t size = recv(group->fds[SOURCE_SOCKET], &head, sizeof head, MSG_DONTWAIT);
        uint32_t slot;

        if (size <= 0) {
            has_ended = size == 0 || errno != EAGAIN;
            break;
        }
        slot = find_leaver(siblings, group, &head);
        if (slot != 0)
            has_left(arg, slot);
    }
    if (count >= BACKLOG_THAT_MAY_OVERFLOW)
        siblings_find_left(siblings, group->first, has_left, arg);
    if (count == READS_MAX) /* This makes epoll report the rest. */
        listen_to(siblings, group, SOURCE_SOCKET, EPOLL_CTL_MOD);
    return has_ended;
}

uint32_t siblings_take_event(struct siblings *siblings, uint64_t tag, member_function *has_left,
                             void *arg)
{
    uint64_t index = (tag - SIBLINGS_FIRST_TAG) / SOURCE_COUNT;
    enum source source = (tag - SIBLINGS_FIRST_TAG) % SOURCE_COUNT;
    struct group *group;

    if (index >= siblings->groups_used || siblings->groups[index].first == 0)
        return 0;
    group = &siblings->groups[index];
    if (source == SOURCE_SOCKET && !read_messages(siblings, group, has_left, arg))
        return 0;
    group->is_spent[source] = true;
    return group->first;
}
