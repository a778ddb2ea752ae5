/* Declares tests and waits in them. Each test runs in a process and a directory of its own. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "common/clock.h"

#include <check.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    WAIT_LIMIT_MS = 30000, /* for anything that must happen, even on a loaded machine */
    TEST_TIMEOUT_S = 120,
};

/* A sanitizer's allocator keeps freed memory, and makes system calls of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED true
#endif
#endif
#ifndef SANITIZED
#define SANITIZED false
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Defines and registers a test that runs count times, with the index in _i. */
#define TEST_LOOP(name, count)                                             \
    static void name(int _i);                                              \
    static void run_##name(int index)                                      \
    {                                                                      \
        test_run(#name, name, index);                                      \
    }                                                                      \
    __attribute__((constructor)) static void register_##name(void)         \
    {                                                                      \
        static const TTest test = {#name, run_##name, __FILE__, __LINE__}; \
        test_register(&test, (int)(count));                                \
    }                                                                      \
    static void name(int _i __attribute__((unused)))

#define TEST(name) TEST_LOOP(name, 1)

void test_register(const TTest *test, int count);
void test_run(const char *name, void (*body)(int index), int index);

/* Ends the test as skipped. */
_Noreturn void test_skip(const char *reason);

/* Unlike ck_assert, these cost nothing when they pass, so they suit loops and threads. */
#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define ASSERT_CONTAINS(text, part) test_contains(__FILE__, __LINE__, (text), (part))

__attribute__((format(printf, 3, 4))) _Noreturn void test_fail(const char *file, int line,
                                                               const char *format, ...);
void test_contains(const char *file, int line, const char *text, const char *part);

/* Polls until the condition holds, and fails the test after WAIT_LIMIT_MS. */
#define WAIT_UNTIL(condition)                       \
    for (struct backoff wait_ = {0}; !(condition);) \
    (backoff_pause(&wait_) ? (void)0 : FAIL("gave up waiting until %s", #condition))

struct backoff {
    int64_t deadline_ms;
    long pause_ns;
};

/* Sleeps a little longer each time. False once WAIT_LIMIT_MS have passed since the first call. */
bool backoff_pause(struct backoff *backoff);

/* Whether this is the arm64 guest, where everything is many times slower. */
static inline bool test_is_emulated(void)
{
    return getenv("TEST_EMULATED") != NULL;
}

static inline int64_t now_ms(void)
{
    return clock_now_ms();
}

#endif
