#include "cli/run/inherited.h"

#include "cli/common/row.h"
#include "cli/run/connect.h"
#include "cli/run/nest.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A run passes the lowest free number from PASSED_FD_LEAST on, so this is far enough. */
    FD_LIMIT = 1024
};

struct candidate {
    int fd;
    off_t offset;
    dev_t device;
    ino_t inode;
};

/* Finds what looks like a descriptor from an outer run. One poll says which numbers are open. */
static size_t find_candidates(struct candidate found[FD_LIMIT])
{
    struct pollfd fds[FD_LIMIT];
    long limit = sysconf(_SC_OPEN_MAX);
    nfds_t fd_count = 0;
    size_t count = 0;

    for (int fd = PASSED_FD_LEAST; fd < FD_LIMIT && fd < limit; fd++)
        fds[fd_count++] = (struct pollfd){.fd = fd};
    if (poll(fds, fd_count, 0) < 0)
        return 0;
    for (nfds_t i = 0; i < fd_count; i++) {
        int fd = fds[i].fd;
        struct stat file;
        off_t offset;

        if ((fds[i].revents & POLLNVAL) || fcntl(fd, F_GETFD) != 0)
            continue;
        offset = lseek(fd, 0, SEEK_CUR);
        if (offset > 0 && offset % 2 == 1 && fstat(fd, &file) == 0)
            found[count++] = (struct candidate){fd, offset, file.st_dev, file.st_ino};
    }
    return count;
}

bool inherited_may_exist(void)
{
    struct candidate found[FD_LIMIT];

    return find_candidates(found) > 0;
}

void inherited_pair(int keep_fd, int file_fd)
{
    lseek(file_fd, lseek(keep_fd, 0, SEEK_CUR), SEEK_SET);
}

static off_t offset_of(uint64_t session)
{
    return (off_t)((session * 2 + 1) & UINT32_MAX);
}

/* Closes the session's descriptors of the file that own_fd has open. Whether there were any. */
static bool close_matching(struct candidate *found, size_t count, int own_fd, uint64_t session)
{
    off_t offset = offset_of(session);
    bool closed = false;
    struct stat own;

    if (fstat(own_fd, &own) < 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (found[i].offset == offset && found[i].device == own.st_dev &&
            found[i].inode == own.st_ino) {
            close(found[i].fd);
            found[i].offset = 0;
            closed = true;
        }
    }
    return closed;
}

/* Whether a row of the listing of locks is a hold that the job may have to wait for. */
static bool may_block(const struct job *job, json_object *row)
{
    return row_flag(row, "granted") && row_is_permit(row) == (job->slots != 0);
}

/* Strikes from the candidates the runs whose locks the session is exempt from. An exit code. */
static int spare_ancestors(const struct job *job, uint64_t session, struct candidate *found,
                           size_t count)
{
    json_object *request;
    struct answer answer = {0};
    int code;

    if (!nest_is_attached())
        return EXIT_OK;
    request = request_new("ancestors");
    request_number(request, "session", session);
    code = connect_query(job, request, &answer);
    for (const char *line; code == EXIT_OK && (line = answer_line(&answer)) != NULL;) {
        json_object *row = row_parse(line);

        for (size_t i = 0; i < count && !row_flag(row, "detached"); i++) {
            if (found[i].offset == offset_of(row_number(row, "session")))
                found[i].offset = 0;
        }
        json_object_put(row);
    }
    answer_deinit(&answer);
    json_object_put(request);
    return code;
}

int inherited_close_holders(const struct job *job, uint64_t session, int keep_fd, int file_fd,
                            bool *closed)
{
    struct candidate found[FD_LIMIT];
    size_t count = find_candidates(found);
    json_object *request = request_new("locks");
    struct answer answer = {0};
    int code = job->slots == 0 ? spare_ancestors(job, session, found, count) : EXIT_OK;

    request_kind(request, job->cluster ? "cluster" : "name");
    for (size_t i = 0; i < job->name_count && code == EXIT_OK; i++) {
        request_key(request, "key", job->names[i], false);
        code = connect_query(job, request, &answer);
        for (const char *line; code == EXIT_OK && (line = answer_line(&answer)) != NULL;) {
            json_object *row = row_parse(line);
            uint64_t holder = row_number(row, "session");

            if (may_block(job, row) && close_matching(found, count, keep_fd, holder)) {
                close_matching(found, count, file_fd, holder);
                *closed = true;
            }
            json_object_put(row);
        }
    }
    answer_deinit(&answer);
    json_object_put(request);
    return code;
}
