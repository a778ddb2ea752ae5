#include "pool.h"

#include "errors.h"

#define DEFAULT_SOCKET "/run/holdfast/socket"

enum {
    /* A pool keeps this many idle sessions, and one more for each that is lent. */
    SPARE_SESSIONS = 16,
    FILL_MAX = 64,
};

struct pool *pools;

static void locker_free(struct locker *locker)
{
    hf_disconnect(locker->session);
    free(locker->notes);
    free(locker);
}

static void close_one_idle(struct pool *pool)
{
    struct locker *locker = LIST_FIRST(&pool->idle);

    LIST_REMOVE(locker, in_pool); /* NOLINT(clang-analyzer-unix.Malloc): it updates the head */
    pool->idle_count--;
    locker_free(locker);
}

void pools_close_idle(void)
{
    for (struct pool *pool = pools; pool != NULL; pool = pool->next)
        while (pool->idle_count > 0)
            close_one_idle(pool);
}

/* The caller frees it. NULL on failure, with errno set. */
static char *absolute_path(const char *path)
{
    char directory[PATH_MAX];
    char *absolute;

    if (path[0] == '/')
        return strdup(path);
    if (getcwd(directory, sizeof directory) == NULL)
        return NULL;
    return asprintf(&absolute, "%s/%s", directory, path) < 0 ? NULL : absolute;
}

static struct pool *find_pool(const char *path)
{
    struct pool *pool = pools;

    while (pool != NULL && strcmp(pool->path, path) != 0 && strcmp(pool->real_path, path) != 0)
        pool = pool->next;
    return pool;
}

/* Consumes path. */
static struct pool *find_or_add_pool(char *path)
{
    char *real_path = realpath(path, NULL);
    struct pool *pool;

    if (real_path == NULL)
        real_path = strdup(path);
    pool = real_path != NULL ? find_pool(real_path) : NULL;
    if (pool == NULL && real_path != NULL && (pool = calloc(1, sizeof *pool)) != NULL) {
        /* Otherwise a test suite with a daemon for each test would run out of descriptors. */
        pools_close_idle();
        *pool = (struct pool){.next = pools, .path = path, .real_path = real_path};
        pools = pool;
        return pool;
    }
    free(real_path);
    free(path);
    return pool;
}

struct pool *pool_named(const char *path)
{
    struct pool *pool = find_pool(path);
    char *absolute;

    if (pool != NULL)
        return pool;
    if (path[0] == '\0') {
        PyErr_SetString(PyExc_ValueError, "the socket's path is empty: set socket= or "
                                          "HOLDFAST_SOCKET to a path, or leave both unset");
        return NULL;
    }
    absolute = absolute_path(path);
    pool = absolute != NULL ? find_or_add_pool(absolute) : NULL;
    if (pool == NULL)
        PyErr_SetFromErrno(PyExc_OSError);
    return pool;
}

struct pool *pool_default(void)
{
    const char *path = getenv("HOLDFAST_SOCKET");

    return pool_named(path != NULL ? path : DEFAULT_SOCKET);
}

static void add_idle(struct pool *pool, struct locker *locker)
{
    LIST_INSERT_HEAD(&pool->idle, locker, in_pool);
    pool->idle_count++;
}

bool pool_fill(struct pool *pool, size_t wanted)
{
    hf_options options = {.size = sizeof options, .socket = pool->path};
    hf_session *sessions[FILL_MAX];
    hf_status status = HF_OK;
    size_t count = 0;
    PyThreadState *saved;

    if (wanted <= pool->idle_count)
        return true;
    wanted -= pool->idle_count;
    saved = PyEval_SaveThread();
    while (count < wanted && count < FILL_MAX &&
           (status = hf_open(&options, &sessions[count])) == HF_OK)
        count++;
    PyEval_RestoreThread(saved);

    for (size_t i = 0; i < count; i++) {
        struct locker *locker = calloc(1, sizeof *locker);

        if (locker == NULL) {
            hf_disconnect(sessions[i]);
            continue;
        }
        locker->session = sessions[i];
        locker->pool = pool;
        add_idle(pool, locker);
    }
    if (pool->idle_count > 0)
        return true;
    if (status == HF_OK)
        PyErr_NoMemory();
    else
        error_raise(status, error_text(NULL));
    return false;
}

struct locker *pool_lend(struct pool *pool)
{
    while (pool->idle_count > 0) {
        struct locker *locker = LIST_FIRST(&pool->idle);

        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): LIST_REMOVE updates the head */
        if (hf_check(locker->session) != HF_OK) {
            close_one_idle(pool);
            continue;
        }
        LIST_REMOVE(locker, in_pool);
        pool->idle_count--;
        LIST_INSERT_HEAD(&pool->lent, locker, in_pool);
        pool->lent_count++;
        return locker;
    }
    return NULL;
}

void pool_take_back(struct locker *locker)
{
    struct pool *pool = locker->pool;

    LIST_REMOVE(locker, in_pool);
    pool->lent_count--;
    add_idle(pool, locker);
    /* Each return moves the two sides two apart, so two closings keep up. */
    for (int i = 0; i < 2 && pool->idle_count > SPARE_SESSIONS + pool->lent_count; i++)
        close_one_idle(pool);
}

void pool_discard(struct locker *locker)
{
    LIST_REMOVE(locker, in_pool);
    locker->pool->lent_count--;
    locker_free(locker);
}
