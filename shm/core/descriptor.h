/* A descriptor whose number the program may have closed and reused, and what it must refer to. */
#ifndef SHM_CORE_DESCRIPTOR_H
#define SHM_CORE_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

struct descriptor {
    int fd;
    uint64_t device, inode;
    int64_t offset; /* tells descriptions of the liveness file apart; see liveness_lock */
};

/* Notes what fd refers to. 0 or a negative errno; out->fd is set either way. */
int descriptor_note(struct descriptor *out, int fd);

/* Whether it still refers to what was noted. */
bool descriptor_is_ours(const struct descriptor *descriptor);

#endif
