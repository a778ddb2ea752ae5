/*
 * A session whose calls are written to standard output, in the format that history.py describes.
 * The record never claims too much, wherever the process is stopped or killed: a hold is written
 * after it has begun and its end before it ends, and a fence is timed from before the call.
 */
#ifndef TESTS_CLUSTER_FAULTS_JOURNAL_H
#define TESTS_CLUSTER_FAULTS_JOURNAL_H

#include <holdfast.h>

enum {
    JOURNAL_MANY_MAX = 8
};

/* These end the process on a status that no fault explains. */

void journal_open(const char *socket, const char *client);
void journal_close(void);

int64_t journal_now_ns(void);

/* Each is true if the request was granted. HF_ASYNC is the only flag; the call still waits. */
bool journal_lock(const char *key, hf_mode mode, unsigned flags, int64_t timeout_ms);
bool journal_lock_many(const char *const *keys, size_t count, hf_mode mode, int64_t timeout_ms);

void journal_unlock(const char *key, hf_mode mode);

/* False if the hold has lapsed. */
bool journal_fence(const char *key);

/* A round that began at that time has got what it wanted. */
void journal_progress(int64_t began_ns);

#endif
