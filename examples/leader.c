/*
 * A leader with standbys. Start it on each host of a cluster; one of them writes at a time.
 *
 *   leader STORE LABEL [WRITES]
 *
 * The leader appends a line to the file STORE ten times a second, and resigns after WRITES of them.
 * The file stands for a database that all hosts reach. It remembers the highest token that it has
 * seen, and refuses lower ones. That is what stops a leader that was paused after its own check.
 */
#include <err.h>
#include <fcntl.h>
#include <holdfast.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    HEADER_SIZE = 21, /* the first line: the highest token, in 20 digits */
    INTERVAL_US = 100 * 1000,
};

/*
 * Returns false if the token is stale. The comparison and the write must be one atomic step of the
 * store, as they are in "UPDATE t SET value = $1, token = $2 WHERE token <= $2".
 */
static bool store_append(const char *path, uint64_t token, const char *text)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    char header[HEADER_SIZE + 1] = "";
    bool is_current;

    if (fd < 0 || flock(fd, LOCK_EX) < 0 || read(fd, header, HEADER_SIZE) < 0)
        err(EXIT_FAILURE, "cannot read the store");
    is_current = token >= strtoull(header, NULL, 10);
    if (is_current) {
        snprintf(header, sizeof header, "%020" PRIu64 "\n", token);
        if (pwrite(fd, header, HEADER_SIZE, 0) != HEADER_SIZE || lseek(fd, 0, SEEK_END) < 0 ||
            dprintf(fd, "%" PRIu64 " %s\n", token, text) < 0)
            err(EXIT_FAILURE, "cannot write the store");
    }
    close(fd);
    return is_current;
}

/* Works while it is the leader, and returns why it stopped. */
static const char *lead(hf_session *session, hf_key key, const char *store, const char *label,
                        long *writes_left)
{
    for (; *writes_left > 0; --*writes_left) {
        uint64_t token;

        if (hf_fence(session, key, &token, NULL) != HF_OK)
            return hf_errmsg(session);
        if (!store_append(store, token, label))
            return "the store has seen a later leader";
        usleep(INTERVAL_US);
    }
    return "the work is done";
}

int main(int argc, char **argv)
{
    hf_key key = hf_cluster_name("leader");
    long writes_left = argc == 4 ? strtol(argv[3], NULL, 10) : LONG_MAX;
    hf_session *session;

    if (argc < 3 || argc > 4 || writes_left < 1)
        errx(EX_USAGE, "usage: leader STORE LABEL [WRITES]");
    setlinebuf(stdout);
    if (hf_connect(NULL, argv[2], &session) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(NULL));
    while (writes_left > 0) {
        puts("standing by");
        if (hf_lock(session, key, HF_EXCLUSIVE, 0, HF_FOREVER) != HF_OK)
            errx(EXIT_FAILURE, "%s", hf_errmsg(session));
        puts("leading");
        printf("stepping down: %s\n", lead(session, key, argv[1], argv[2], &writes_left));
        /* Even a hold that has lapsed must be released. */
        hf_unlock(session, key, HF_EXCLUSIVE, 0);
        usleep(INTERVAL_US);
    }
    hf_disconnect(session);
    return EXIT_SUCCESS;
}
