/* Finds out which system call an old kernel or a sandbox lacks, so that an error can name it. */
#ifndef COMMON_KERNEL_H
#define COMMON_KERNEL_H

#include <stdbool.h>

/* Whether a call with valid arguments failed as one that is unknown or forbidden. Reads errno. */
bool kernel_refused(long result);

/* Tries the calls that the library needs. The first that is refused, or NULL. It keeps errno. */
const char *kernel_missing_call(void);

#endif
