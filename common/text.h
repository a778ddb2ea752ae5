/* Makes users' bytes (names, labels, paths) safe to put in a message, a log or a terminal. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Room for any length bytes after text_escape, with the NUL. */
#define TEXT_ESCAPED_SIZE(length) (4 * (length) + 1)

/* The size of the valid UTF-8 character that bytes starts with, or 0. Stores its code point. */
size_t text_decode(const void *bytes, size_t length, uint32_t *code_point);

/*
 * Copies bytes as a C string. Backslash and the double quote get a backslash; control characters,
 * those that change the writing direction and invalid UTF-8 become \xNN. What does not fit in size
 * (at least 4) is cut and ends in "...". Returns out.
 */
char *text_escape(char *out, size_t size, const void *bytes, size_t length);

#endif
