/* Files and memory that last as long as one test. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include "process/temporary.h"

#include <stdbool.h>
#include <stddef.h>

/* The test's own directory, and a path in it. Files there named *.log are shown if it fails. */
const char *scratch_dir(void);
const char *scratch_path(const char *name);

/* Zeroed memory. The shared kind stays shared with children forked afterwards. */
void *scratch_alloc(size_t size);
void *scratch_shared(size_t size);

__attribute__((format(printf, 1, 2))) char *scratch_printf(const char *format, ...);

/* A whole file, with a NUL after it. */
char *file_read(const char *path);
void file_write(const char *path, const char *text);

/* A path in the source tree, and in the build tree. */
const char *source_path(const char *name);
const char *build_path(const char *name);

/* For main.c. Removing the root prints the logs that failed tests left in it. */
bool scratch_root_create(void);
void scratch_root_remove(void);
void scratch_enter(const char *test_name);
void scratch_leave(void);

#endif
