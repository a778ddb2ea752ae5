#include "shm/core/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Locks are shared, so that a session may have several keep descriptors. */
static struct flock byte_range(short type, uint64_t session, enum liveness_byte byte)
{
    return (struct flock){.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)((session * 2 + byte) & INT64_MAX),
                          .l_len = 1};
}

/* Unlike F_OFD_GETLK, F_GETLK asks on behalf of the process, and so sees fd's own locks too. */
static int query(int fd, struct flock range)
{
    if (fcntl(fd, F_GETLK, &range) < 0)
        return -errno;
    return range.l_type != F_UNLCK;
}

int liveness_lock(int fd, uint64_t session, enum liveness_byte byte)
{
    struct flock range = byte_range(F_RDLCK, session, byte);

    /* Not every file system can seek to a large offset. */
    if (lseek(fd, range.l_start & UINT32_MAX, SEEK_SET) < 0)
        return -errno;
    return fcntl(fd, F_OFD_SETLK, &range) < 0 ? -errno : 0;
}

int liveness_lock_further(int fd, uint64_t session)
{
    struct flock range = byte_range(F_RDLCK, session, LIVENESS_RUNS);

    return fcntl(fd, F_OFD_SETLK, &range) < 0 ? -errno : 0;
}

void liveness_unlock(int fd, uint64_t session)
{
    struct flock range = byte_range(F_UNLCK, session, LIVENESS_RUNS);

    fcntl(fd, F_OFD_SETLK, &range);
}

int liveness_is_locked(int fd, uint64_t session, enum liveness_byte byte)
{
    return query(fd, byte_range(F_WRLCK, session, byte));
}

int liveness_any_locked(int fd)
{
    return query(fd, (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
}

int agent_init(struct agent *agent, const struct table *table, uint32_t slot, int liveness_fd)
{
    if (slot == 0 || slot >= table->slot_count)
        return -EINVAL;
    *agent = (struct agent){.table = table, .slot = &table->slots[slot], .index = slot};
    return descriptor_note(&agent->liveness, liveness_fd);
}

/* The program may have reused the descriptor's number, and another file has no locks. */
bool liveness_is_dead(const struct agent *agent, uint64_t session)
{
    int saved = errno;
    bool dead = session != GET(agent->slot->session) &&
                liveness_is_locked(agent->liveness.fd, session, LIVENESS_RUNS) == 0 &&
                descriptor_is_ours(&agent->liveness);

    errno = saved;
    return dead;
}
