#include "daemon/files/liveness_file.h"

#include "daemon/base/descriptor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    BOOT_ID_SIZE = 39,
    LAYOUT_EXTENDED = 0x10000, /* in the page's layout_version */
    LINK_NAME_SIZE = 24,
};

static const char *const link_suffixes[] = {[LIVENESS_RUNS] = ".runs", [LIVENESS_KEEPS] = ".keeps"};

/* Only the daemon reads what follows the page. */
struct contents {
    struct liveness_page page;
    char spare[256 - sizeof(struct liveness_page)];
    char boot_id[BOOT_ID_SIZE];
    /* Release 0.1 takes this for the boot id's last byte, and keeps no table of another boot. */
    char is_extended;
};

/* All zero where /proc is hidden. */
static void read_boot_id(char out[BOOT_ID_SIZE])
{
    CLOSED_ON_RETURN int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    memset(out, 0, BOOT_ID_SIZE);
    if (fd >= 0 && read(fd, out, BOOT_ID_SIZE) < 0)
        out[0] = '\0';
}

int liveness_file_create(const struct directory *state, uint64_t table_id)
{
    CLOSED_ON_RETURN int fd = directory_draft(state, LIVENESS_FILE_NAME);
    struct contents contents = {.page = {.magic = LIVENESS_MAGIC,
                                         .table_id = table_id,
                                         .layout_version = TABLE_LAYOUT_VERSION}};
    ssize_t size;
    int error;

    if (fd < 0)
        return fd;
    read_boot_id(contents.boot_id);
    size = write(fd, &contents, sizeof contents);
    if (size == sizeof contents)
        error = directory_commit(state, LIVENESS_FILE_NAME);
    else
        error = size < 0 ? -errno : -ENOSPC;
    if (error == 0)
        return descriptor_take(&fd);
    directory_discard(state, LIVENESS_FILE_NAME);
    return error;
}

bool liveness_file_read(int fd, struct liveness_facts *out)
{
    struct contents contents = {0};
    char boot_id[BOOT_ID_SIZE];

    if (fd < 0 || pread(fd, &contents, sizeof contents, 0) < (ssize_t)sizeof contents.page ||
        contents.page.magic != LIVENESS_MAGIC)
        return false;
    read_boot_id(boot_id);
    *out = (struct liveness_facts){
        .table_id = contents.page.table_id,
        .layout_version = contents.page.layout_version & ~(uint32_t)LAYOUT_EXTENDED,
        .retired = GET(contents.page.retired),
        .this_boot = memcmp(boot_id, contents.boot_id, BOOT_ID_SIZE) == 0,
    };
    return true;
}

int liveness_file_set_extended(int fd, bool is_extended)
{
    uint32_t version = TABLE_LAYOUT_VERSION | (is_extended ? LAYOUT_EXTENDED : 0);
    char flag = is_extended ? 1 : 0;

    if (pwrite(fd, &version, sizeof version, offsetof(struct liveness_page, layout_version)) < 0 ||
        pwrite(fd, &flag, sizeof flag, offsetof(struct contents, is_extended)) < 0)
        return -errno;
    return 0;
}

void liveness_file_retire(int fd, uint32_t reason)
{
    while (fd >= 0 &&
           pwrite(fd, &reason, sizeof reason, offsetof(struct liveness_page, retired)) < 0 &&
           errno == EINTR)
        continue;
}

void liveness_links_prepare(const struct directory *state)
{
    mkdirat(state->fd, LIVENESS_LINKS_NAME, 0700);
}

bool liveness_link_parse(const char *name, uint32_t *slot, enum liveness_byte *byte)
{
    char *suffix;
    unsigned long number = strtoul(name, &suffix, 10);
    bool keeps = strcmp(suffix, link_suffixes[LIVENESS_KEEPS]) == 0;

    if (number > UINT32_MAX || (!keeps && strcmp(suffix, link_suffixes[LIVENESS_RUNS]) != 0))
        return false;
    *slot = (uint32_t)number;
    *byte = keeps ? LIVENESS_KEEPS : LIVENESS_RUNS;
    return true;
}

/* Opens a name for reading. -ENOENT unless it is the file that fd has open. */
static int open_again(int directory_fd, const char *name, int fd)
{
    CLOSED_ON_RETURN int fresh =
        openat(directory_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat ours, found;

    if (fresh < 0 || fstat(fresh, &found) < 0 || fstat(fd, &ours) < 0)
        return -errno;
    if (found.st_dev != ours.st_dev || found.st_ino != ours.st_ino)
        return -ENOENT;
    return descriptor_take(&fresh);
}

/* A link stays for the slot's next session, so that a connect does not write to the disk. */
static int open_link(const struct directory *state, int fd, uint32_t slot, enum liveness_byte byte)
{
    CLOSED_ON_RETURN int links =
        openat(state->fd, LIVENESS_LINKS_NAME, O_PATH | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    char name[LINK_NAME_SIZE];
    int fresh;

    if (links < 0)
        return -errno;
    snprintf(name, sizeof name, "%" PRIu32 "%s", slot, link_suffixes[byte]);
    fresh = open_again(links, name, fd);
    if (fresh != -ENOENT)
        return fresh;
    unlinkat(links, name, 0); /* it may lead to an earlier table's file */
    if (linkat(state->fd, LIVENESS_FILE_NAME, links, name, 0) < 0)
        return -errno;
    return open_again(links, name, fd);
}

int liveness_file_lock(const struct directory *state, int fd, uint32_t slot, uint64_t session,
                       enum liveness_byte byte)
{
    CLOSED_ON_RETURN int fresh = -1;
    int error;

    if (slot != 0 && directory_has(state, LIVENESS_FILE_NAME, fd))
        fresh = open_link(state, fd, slot, byte);
    if (fresh < 0)
        fresh = open_again(state->fd, LIVENESS_FILE_NAME, fd);
    if (fresh < 0)
        return fresh;
    error = liveness_lock(fresh, session, byte);
    return error < 0 ? error : descriptor_take(&fresh);
}
