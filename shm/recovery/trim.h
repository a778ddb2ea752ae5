/*
 * Giving back the memory behind chunks that nobody owns. One thread of the daemon does this. It
 * claims a few chunks at a time as any session would, so that none is in use while its page goes.
 */
#ifndef SHM_RECOVERY_TRIM_H
#define SHM_RECOVERY_TRIM_H

#include "shm/core/table.h"

/* Frees the chunks that an earlier daemon had claimed for trimming when it died. */
void trim_recover(const struct table *table);

/* Lets released chunks stay warm, unless a session's library is too old to claim such chunks. */
void trim_enable_warm(const struct agent *agent);

/* Ends that, and makes the warm chunks plain free ones. Call after admitting such a session. */
void trim_disable_warm(const struct table *table);

/* Makes the warm chunks plain free ones, without giving back their memory. */
void trim_forget_warm(const struct table *table);

/*
 * Gives back the warm chunks that nobody has claimed since the previous call, but for a small
 * reserve. Returns how many of the pool's chunks are still owned or warm.
 */
uint32_t trim_warm(const struct agent *agent, const struct chunk_pool *pool);

/*
 * Gives back the free chunks that are backed without being warm: those that a process filled by
 * reading or locking the whole mapping, or that a session of release 0.1 left.
 */
void trim_strays(const struct agent *agent, const struct chunk_pool *pool);

#endif
