#include "daemon/base/journal.h"

#include "daemon/base/systemd.h"
#include "daemon/base/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define JOURNAL_SOCKET "/run/systemd/journal/socket"

struct entry {
    int count;
    struct iovec fields[]; /* followed by their texts, each with a NUL */
};

static void (*refused)(const char *message); /* set once the thread runs */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static pthread_cond_t changed;
/* A ring, whose first entry is the one being sent. */
static struct entry *backlog[JOURNAL_BACKLOG_MAX];
static unsigned backlog_first, backlog_count;
static uint64_t lost;

/*
 * $JOURNAL_STREAM alone is no proof: it is inherited through redirections, and into containers
 * that lack the socket. sd_journal_sendv reports success when the socket is missing.
 */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!HAS_SYSTEMD || stream == NULL || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0 && access(JOURNAL_SOCKET, W_OK) == 0;
}

static void deliver(const struct entry *entry, uint64_t lost_count)
{
    if (sd_journal_sendv(entry->fields, entry->count) < 0)
        refused((const char *)entry->fields[0].iov_base + strlen("MESSAGE="));
    if (lost_count > 0)
        sd_journal_print(LOG_WARNING,
                         "%" PRIu64 " messages were lost, because the journal was not reading",
                         lost_count);
}

static void run(void *arg)
{
    (void)arg;
    pthread_mutex_lock(&mutex);
    for (;;) {
        struct entry *entry;
        uint64_t lost_count;

        while (backlog_count == 0)
            pthread_cond_wait(&changed, &mutex);
        entry = backlog[backlog_first];
        lost_count = backlog_count == 1 ? lost : 0;
        lost -= lost_count;
        pthread_mutex_unlock(&mutex);
        deliver(entry, lost_count);
        pthread_mutex_lock(&mutex);
        backlog_first = (backlog_first + 1) % JOURNAL_BACKLOG_MAX;
        backlog_count--;
        free(entry);
        pthread_cond_broadcast(&changed);
    }
}

bool journal_start(void (*fallback)(const char *message))
{
    pthread_condattr_t monotonic;
    pthread_t thread;

    if (refused != NULL || !stderr_is_journal())
        return refused != NULL;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    refused = fallback;
    if (thread_start(&thread, "hf-journal", run, NULL) == 0)
        pthread_detach(thread);
    else
        refused = NULL;
    return refused != NULL;
}

static struct entry *entry_new(const char *const *fields, int count)
{
    size_t size = sizeof(struct entry);
    struct entry *entry;
    char *text;

    for (int i = 0; i < count; i++)
        size += sizeof(struct iovec) + strlen(fields[i]) + 1;
    entry = malloc(size);
    if (entry == NULL)
        return NULL;
    entry->count = count;
    text = (char *)&entry->fields[count];
    for (int i = 0; i < count; i++) {
        entry->fields[i] = (struct iovec){text, strlen(fields[i])};
        text = mempcpy(text, fields[i], entry->fields[i].iov_len + 1);
    }
    return entry;
}

void journal_send(const char *const *fields, int count)
{
    struct entry *entry;

    pthread_mutex_lock(&mutex);
    entry = backlog_count < JOURNAL_BACKLOG_MAX ? entry_new(fields, count) : NULL;
    if (entry != NULL) {
        backlog[(backlog_first + backlog_count++) % JOURNAL_BACKLOG_MAX] = entry;
        pthread_cond_broadcast(&changed);
    } else {
        lost++;
    }
    pthread_mutex_unlock(&mutex);
}

void journal_drain(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += JOURNAL_DRAIN_S;
    pthread_mutex_lock(&mutex);
    while (backlog_count > 0 && pthread_cond_timedwait(&changed, &mutex, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&mutex);
}
