#include "client/core/connection.h"

#include "client/core/memory.h"
#include "client/core/process.h"
#include "protocol/transport.h"
#include "shm/core/annex.h"
#include "shm/core/slot.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A table is mapped once, however many connections lead to it, and a fork child goes on using it.
 */
struct mapping {
    struct link link;
    struct table table;
    uint64_t device, inode;
    size_t users;
};

/* Guarded by the process's lock. */
static struct link connections = {&connections, &connections};
static struct link mappings = {&mappings, &mappings};

static struct mapping *find_mapping(const struct stat *file)
{
    for (struct link *link = mappings.next; link != &mappings; link = link->next) {
        struct mapping *mapping = CONTAINER_OF(link, struct mapping, link);

        if (mapping->device == file->st_dev && mapping->inode == file->st_ino)
            return mapping;
    }
    return NULL;
}

static int map_table(int fd, struct table **out)
{
    struct mapping *mapping;
    struct stat file;

    if (fstat(fd, &file) < 0)
        return -errno;
    mapping = find_mapping(&file);
    if (mapping == NULL) {
        int error;

        mapping = calloc(1, sizeof *mapping);
        error = mapping != NULL ? table_attach_closed(&mapping->table, fd) : -ENOMEM;
        if (error < 0) {
            free(mapping);
            return error;
        }
        mapping->device = file.st_dev;
        mapping->inode = file.st_ino;
        list_push(&mappings, &mapping->link);
    }
    mapping->users++;
    *out = &mapping->table;
    return 0;
}

static void unmap_table(struct table *table)
{
    struct mapping *mapping = CONTAINER_OF(table, struct mapping, table);

    if (--mapping->users > 0)
        return;
    list_remove(&mapping->link);
    table_detach(table);
    free(mapping);
}

static void close_locked(struct connection *connection)
{
    list_remove(&connection->link);
    if (connection->liveness != NULL && connection->epoch == process_epoch_locked())
        munmap((void *)connection->liveness, (size_t)getpagesize());
    /* The socket goes after the liveness file, since its end makes the daemon look at that. */
    process_close_locked(&connection->liveness_file);
    process_close_locked(&connection->socket);
    if (connection->table != NULL)
        unmap_table(connection->table);
    free(connection);
}

int connection_new_locked(const char *path, uint64_t sibling_group, int table_fd, int liveness_fd,
                          struct connection **out)
{
    struct connection *connection = malloc(sizeof *connection);
    int error;

    if (connection == NULL) {
        close(liveness_fd);
        return -ENOMEM;
    }
    *connection = (struct connection){.users = 1,
                                      .epoch = process_epoch_locked(),
                                      .sibling_group = sibling_group,
                                      .socket.descriptor.fd = -1};
    snprintf(connection->path, sizeof connection->path, "%s", path);
    list_push(&connections, &connection->link);
    process_own_locked(&connection->liveness_file, liveness_fd);
    error = map_table(table_fd, &connection->table);
    if (error == 0) {
        /* This mapping keeps the sessions alive if the program closes every descriptor. */
        connection->liveness = page_map(PROT_READ, MAP_SHARED, liveness_fd, MADV_DONTFORK);
        error = connection->liveness != NULL ? 0 : -errno;
    }
    if (error == 0)
        *out = connection;
    else
        close_locked(connection);
    return error;
}

/* The table of a connection that fails the second test may have been cut short. */
static bool can_share(const struct connection *connection)
{
    return connection->epoch == process_epoch_locked() &&
           GET(connection->liveness->retired) == TABLE_IN_SERVICE &&
           descriptor_is_ours(&connection->liveness_file.descriptor);
}

/* Searches those that are older than after, for one with the table or, if that is NULL, the path.
 */
static struct connection *share(const struct link *after, const struct table *table,
                                const char *path)
{
    struct connection *found = NULL;

    process_lock();
    for (struct link *link = after->next; link != &connections; link = link->next) {
        struct connection *connection = CONTAINER_OF(link, struct connection, link);

        if ((table != NULL ? connection->table == table : strcmp(connection->path, path) == 0) &&
            can_share(connection)) {
            found = connection;
            found->users++;
            break;
        }
    }
    process_unlock();
    return found;
}

struct connection *connection_share(const char *path)
{
    return share(&connections, NULL, path);
}

struct connection *connection_share_older(const struct connection *newer)
{
    return share(&newer->link, newer->table, newer->path);
}

void connection_unref(struct connection *connection)
{
    int saved = errno;

    if (connection == NULL)
        return;
    process_lock();
    if (--connection->users == 0)
        close_locked(connection);
    process_unlock();
    errno = saved;
}

uint64_t connection_draw_session(const struct connection *connection)
{
    uint64_t session = slot_next_session(connection->table);

    return liveness_lock_further(connection->liveness_file.descriptor.fd, session) == 0 ? session
                                                                                        : 0;
}

/* If the daemon is not there, or has let its queue fill up, it finds the session by its slot. */
static void report_leaving(const struct connection *connection, uint64_t session, uint32_t slot)
{
    struct message_head head = message_head_for(MESSAGE_LEFT);

    head.session = session;
    head.value = slot;
    if (descriptor_is_ours(&connection->socket.descriptor))
        transport_send(connection->socket.descriptor.fd, &head, NULL, NULL, 0);
}

void connection_leave(struct connection *connection, uint64_t session, uint32_t slot)
{
    int saved = errno;

    process_lock();
    if (--connection->users == 0) {
        close_locked(connection);
    } else {
        if (descriptor_is_ours(&connection->liveness_file.descriptor))
            liveness_unlock(connection->liveness_file.descriptor.fd, session);
        report_leaving(connection, session, slot);
    }
    process_unlock();
    errno = saved;
}

int connection_map_windows(const struct connection *connection, struct table *copy)
{
    int error;

    process_lock();
    error = table_map_windows(connection->table);
    memcpy(copy->windows, connection->table->windows, sizeof copy->windows);
    process_unlock();
    return error;
}

int connection_open_cluster(const struct table *copy)
{
    int error;

    process_lock();
    error = annex_open(copy, ANNEX_CLUSTER);
    process_unlock();
    return error;
}
