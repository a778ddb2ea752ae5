/*
 * Lets Debian's archive of the check library, which was compiled against glibc, link with musl.
 * Only the tests get this file. The library and the programs must do without it.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are glibc's */
int __vfprintf_chk(FILE *file, int flag, const char *format, va_list arguments)
{
    return vfprintf(file, format, arguments);
}

int __vsnprintf_chk(char *out, size_t size, int flag, size_t room, const char *format,
                    va_list arguments)
{
    return vsnprintf(out, size, format, arguments);
}

int __fprintf_chk(FILE *file, int flag, const char *format, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, format);
    result = vfprintf(file, format, arguments);
    va_end(arguments);
    return result;
}

int __snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, format);
    result = vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return result;
}

void __longjmp_chk(jmp_buf place, int value)
{
    longjmp(place, value);
}

/* These serve pthread_cleanup_push, in a function of check's that is never canceled. */
void __pthread_register_cancel(void *buffer)
{
}

void __pthread_unregister_cancel(void *buffer)
{
}

/* NOLINTEND(misc-unused-parameters) */

/* Nothing that the tests do reaches these. */
#define UNREACHED(name) \
    void name(void)     \
    {                   \
        abort();        \
    }

UNREACHED(__pthread_unwind_next)
UNREACHED(subunit_test_start)
UNREACHED(subunit_test_pass)
UNREACHED(subunit_test_fail)
UNREACHED(subunit_test_error)
