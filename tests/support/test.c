/* Failing and waiting inside a test. */
#include "tests/support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FIRST_PAUSE_NS = 20000,
    LONGEST_PAUSE_NS = 5000000,
};

void test_fail(const char *file, int line, const char *format, ...)
{
    char text[3000]; /* check refuses messages above 4 KiB */
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    _ck_assert_failed(file, line, "Failed", "%s", text);
    abort();
}

void test_contains(const char *file, int line, const char *text, const char *part)
{
    if (strstr(text, part) == NULL)
        test_fail(file, line, "\"%.200s\" is not in \"%s\"", part, text);
}

bool backoff_pause(struct backoff *backoff)
{
    if (backoff->pause_ns == 0)
        *backoff = (struct backoff){clock_now_ms() + WAIT_LIMIT_MS, FIRST_PAUSE_NS};
    else if (clock_now_ms() > backoff->deadline_ms)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = backoff->pause_ns}, NULL);
    if (backoff->pause_ns < LONGEST_PAUSE_NS)
        backoff->pause_ns += backoff->pause_ns / 2;
    return true;
}
