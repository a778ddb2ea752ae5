#include "daemon/files/xid_file.h"

#include "daemon/base/descriptor.h"
#include "shm/core/layout.h"

#include <endian.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    XID_FILE_VERSION = 1
};

struct xid_file {
    char magic[8];
    uint64_t version;
    uint64_t reserved;
    uint64_t checksum;
};

_Static_assert(sizeof(struct xid_file) == 32, "the size is part of the format");

static struct xid_file encode(uint64_t reserved)
{
    struct xid_file file = {"hfxids", htole64(XID_FILE_VERSION), htole64(reserved), 0};

    file.checksum = htole64(XXH3_64bits(&file, offsetof(struct xid_file, checksum)));
    return file;
}

bool xid_file_read(const struct directory *state, uint64_t *reserved, struct problem *problem)
{
    CLOSED_ON_RETURN int fd = directory_open(state, XID_FILE_NAME);
    struct xid_file found[2] = {0}; /* room to notice a file that is too long */
    struct xid_file expected;
    uint64_t number;
    ssize_t size;

    if (fd == -ENOENT) {
        *reserved = 0;
        return true;
    }
    size = fd < 0 ? -1 : pread(fd, found, sizeof found, 0);
    if (size < 0)
        return directory_problem(state, "read", XID_FILE_NAME, fd < 0 ? fd : -errno, problem);
    number = le64toh(found->reserved);
    expected = encode(number);
    if (memcmp(found->magic, expected.magic, sizeof expected.magic) == 0 &&
        le64toh(found->version) > XID_FILE_VERSION)
        return problem_set(problem,
                           "%s/" XID_FILE_NAME " is damaged, or from a newer holdfastd: it has "
                           "version %" PRIu64 " and this one knows %d. Run the newer one",
                           SHOWN(state->path), le64toh(found->version), XID_FILE_VERSION);
    if (size != sizeof expected || memcmp(found, &expected, sizeof expected) != 0 || number == 0 ||
        number > XID_LIMIT)
        return problem_set(problem,
                           "%s/" XID_FILE_NAME " is damaged, so transaction ids might repeat. To "
                           "start them over, remove it, start once with --force, and call "
                           "hf_xid_advance with an id above all that you have stored",
                           SHOWN(state->path));
    *reserved = number;
    return true;
}

static int replace(const struct directory *state, const struct xid_file *file)
{
    CLOSED_ON_RETURN int fd = directory_draft(state, XID_FILE_NAME);
    ssize_t size;
    int error;

    if (fd < 0)
        return fd;
    size = write(fd, file, sizeof *file);
    if (size != sizeof *file)
        return size < 0 ? -errno : -ENOSPC;
    if (fsync(fd) < 0)
        return -errno;
    error = directory_commit(state, XID_FILE_NAME);
    if (error < 0)
        return error;
    return fsync(state->fd) < 0 ? -errno : 0;
}

bool xid_file_write(const struct directory *state, uint64_t reserved, struct problem *problem)
{
    struct xid_file file = encode(reserved);
    int error = replace(state, &file);

    if (error == 0)
        return true;
    directory_discard(state, XID_FILE_NAME);
    return directory_problem(state, "write", XID_FILE_NAME, error, problem);
}
