/*
 * The daemon's side of the liveness file. It never maps it, so no damage there can raise SIGBUS.
 *
 * Asking about one byte takes time in proportion to all the file's locks, so asking about every
 * session is quadratic. The daemon therefore opens each description through a hard link that is
 * named for its slot and byte, such as 40.keeps. When the description is closed for good,
 * inotify reports that name, even to a later daemon, and so says whom to ask about.
 */
#ifndef DAEMON_FILES_LIVENESS_FILE_H
#define DAEMON_FILES_LIVENESS_FILE_H

#include "daemon/files/directory.h"
#include "shm/core/liveness.h"

#define LIVENESS_FILE_NAME "liveness"
#define LIVENESS_LINKS_NAME "liveness-links"

struct liveness_facts {
    uint64_t table_id;
    uint32_t layout_version;
    uint32_t retired;
    bool this_boot; /* it was made since the machine last started */
};

/* Puts a new file in place of any other. Its descriptor, or a negative errno. */
int liveness_file_create(const struct directory *state, uint64_t table_id);

/* False if fd is -1, or the file is not a liveness file. */
bool liveness_file_read(int fd, struct liveness_facts *out);

/*
 * Says whether the table may have objects that release 0.1 cannot reap. If so, a daemon of that
 * release refuses to start while sessions live, and otherwise makes a new table. liveness_file_read
 * gives the same facts either way. 0 or a negative errno.
 */
int liveness_file_set_extended(int fd, bool is_extended);

/* Makes every session that maps the file get HF_LOST. */
void liveness_file_retire(int fd, uint32_t reason);

/* Makes the directory of links, if it is missing. */
void liveness_links_prepare(const struct directory *state);

/* Reads the name of a link. False if it is none. */
bool liveness_link_parse(const char *name, uint32_t *slot, enum liveness_byte *byte);

/*
 * A new description of the file that fd has open, with one byte locked, or a negative errno.
 * -ENOENT if that file is no longer in the directory. It is opened through the slot's link, or by
 * the file's own name if slot is 0 or no link can be made.
 */
int liveness_file_lock(const struct directory *state, int fd, uint32_t slot, uint64_t session,
                       enum liveness_byte byte);

#endif
