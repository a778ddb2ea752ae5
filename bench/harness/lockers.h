/* The lockers that need nothing else installed: holdfast, a robust mutex and flock(2). */
#ifndef BENCH_HARNESS_LOCKERS_H
#define BENCH_HARNESS_LOCKERS_H

#include "bench/harness/loops.h"

#include <errno.h>
#include <holdfast.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>

/* holdfast. A client is a session. */

/* "benc": keeps clear of the keys of a daemon's other users. */
#define BENCH_SPACE UINT32_C(0x62656e63)

_Noreturn void holdfast_fail(const hf_session *s) __attribute__((cold));
void *holdfast_open(const struct bench_worker *worker);

static inline void holdfast_check(const hf_session *s, hf_status status)
{
    if (status != HF_OK)
        holdfast_fail(s);
}

static inline void holdfast_close(void *client)
{
    hf_disconnect(client);
}

static inline struct lock_key holdfast_key(enum key_kind kind, uint64_t number)
{
    hf_key key = kind == KEY_ID     ? hf_id_in(BENCH_SPACE, number)
                 : kind == KEY_NAME ? hf_bytes((const void *)(uintptr_t)number, NAME_BYTES)
                                    : hf_relation(BENCH_SPACE, (uint32_t)number);

    return (struct lock_key){{key.opaque[0], key.opaque[1]}};
}

static inline hf_key holdfast_own_key(struct lock_key key)
{
    return (hf_key){{key.words[0], key.words[1]}};
}

static inline hf_mode holdfast_mode(enum lock_mode mode)
{
    return mode == LOCK_WEAK ? HF_ACCESS_SHARE : mode == LOCK_SHARED ? HF_SHARE : HF_EXCLUSIVE;
}

static inline void holdfast_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    holdfast_check(client,
                   hf_lock(client, holdfast_own_key(key), holdfast_mode(mode), 0, HF_FOREVER));
}

static inline void holdfast_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    holdfast_check(client, hf_unlock(client, holdfast_own_key(key), holdfast_mode(mode), 0));
}

static inline void holdfast_begin(void *client)
{
    holdfast_check(client, hf_begin(client));
}

static inline void holdfast_commit(void *client)
{
    holdfast_check(client, hf_commit(client));
}

static const struct locker holdfast_locker = {
    holdfast_open,   holdfast_close, holdfast_key,    holdfast_lock,
    holdfast_unlock, holdfast_begin, holdfast_commit,
};

/* A robust, process-shared mutex for each key, whatever the mode. A client is their array. */

struct padded_mutex {
    _Alignas(64) pthread_mutex_t mutex;
};

void *mutex_open(const struct bench_worker *worker);
void mutex_close(void *client);

static inline void mutex_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    pthread_mutex_t *mutex = &((struct padded_mutex *)client)[key.words[0]].mutex;
    int error = pthread_mutex_lock(mutex);

    (void)mode;
    if (error && (error != EOWNERDEAD || pthread_mutex_consistent(mutex)))
        bench_fail("pthread_mutex_lock: %s", strerror(error));
}

static inline void mutex_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    if (pthread_mutex_unlock(&((struct padded_mutex *)client)[key.words[0]].mutex))
        bench_fail("pthread_mutex_unlock failed");
}

static const struct locker mutex_locker = {
    mutex_open, mutex_close, plain_key, mutex_lock, mutex_unlock, NULL, NULL,
};

/* flock(2) on a file for each key, opened beforehand. A client is the array of descriptors. */

void *flock_open(const struct bench_worker *worker);
void flock_close(void *client);

static inline void flock_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    if (flock(((int *)client)[key.words[0]], mode == LOCK_EXCLUSIVE ? LOCK_EX : LOCK_SH))
        bench_fail("flock: %s", strerror(errno));
}

static inline void flock_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    if (flock(((int *)client)[key.words[0]], LOCK_UN))
        bench_fail("flock: %s", strerror(errno));
}

static const struct locker flock_locker = {
    flock_open, flock_close, plain_key, flock_lock, flock_unlock, NULL, NULL,
};

#endif
