/*
 * The threads that sleep in place of HF_ASYNC requests. Each watcher sleeps on the futex words of
 * up to 127 waits at once or, where the kernel lacks futex_waitv, of one. A wait has a place in a
 * watcher from its beginning to its end. A watcher that is left with none ends, except that one is
 * spared while any session that has waited is open.
 *
 * A watcher's mutex is taken before the process's lock, never after it.
 */
#ifndef CLIENT_LOCK_WATCHER_H
#define CLIENT_LOCK_WATCHER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct watch;

/*
 * Runs on the watcher's thread, with its mutex, when the word has changed or is_overdue says that
 * it is time. Waits for a latch for latch_ns at most. Returns true after setting the watch's seen
 * and alarm_ns, or false if there is nothing more to watch for.
 */
typedef bool watch_function(struct watch *watch, bool is_overdue, int64_t latch_ns);

/* One session's. Set the first two fields, and leave the rest zero. */
struct watch {
    _Atomic uint32_t *word;
    watch_function *check;
    uint32_t seen;    /* the word, as it was before the last check */
    int64_t alarm_ns; /* when to check at the latest */

    struct watcher *watcher; /* NULL between waits */
    int64_t checked_ns;      /* 0 until the wait's first check */
    unsigned place;          /* 1 + its index among the watcher's active ones, or 0 */
    bool is_resumed;         /* since the last check */
    bool has_waited;
};

/* Gets a place in a watcher, which may have to be started. 0 or a negative errno. */
int watch_begin(struct watch *watch);

/*
 * The watcher's thread checks the watch only after watch_resume, and then at once. Once
 * watch_pause has returned, no check is running or will run, and the caller sees all that they did.
 * It returns whether the watch was active, as it is until a check returns false.
 */
void watch_resume(struct watch *watch);
bool watch_pause(struct watch *watch);

/* Gives up the place of a watch that is paused. */
void watch_end(struct watch *watch);

/* For the session's end, but not in a fork child. */
void watch_deinit(const struct watch *watch);

#endif
