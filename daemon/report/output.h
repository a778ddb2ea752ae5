/*
 * Buffered output for reports, as plain text or as JSON with one object a line. The JSON is
 * written here, not by json-c, which would pass invalid UTF-8 and C1 control codes through. It is
 * all printable ASCII, so it is inert wherever it lands.
 */
#ifndef DAEMON_REPORT_OUTPUT_H
#define DAEMON_REPORT_OUTPUT_H

#include "daemon/jobs/job.h"
#include "protocol/message.h"

/* Start with the sink and zeros. */
struct output {
    struct sink *sink;
    bool failed;    /* the sink takes no more */
    bool separate;  /* the next JSON value needs a comma */
    unsigned depth; /* of JSON objects and arrays */
    size_t total;   /* bytes so far */
    size_t used;
    char buffer[MESSAGE_TEXT_MAX];
};

void output_flush(struct output *out);

/* At most 511 bytes a call. */
void output_printf(struct output *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * name is a constant, or NULL outside an object. bracket is '{' or '[', and then '}' or ']'.
 * Closing the outermost object ends the line.
 */
void put_open(struct output *out, const char *name, char bracket);
void put_close(struct output *out, char bracket);

void put_null(struct output *out, const char *name);
void put_bool(struct output *out, const char *name, bool value);
void put_number(struct output *out, const char *name, uint64_t value);
void put_nonzero(struct output *out, const char *name, uint64_t value); /* 0 becomes null */
void put_seconds(struct output *out, const char *name, int64_t ms);     /* negative becomes 0 */
void put_time(struct output *out, const char *name, int64_t time_ms); /* wall clock, as RFC 3339 */
void put_string(struct output *out, const char *name, const char *text);
void put_nonempty(struct output *out, const char *name, const char *text); /* "" becomes null */

/* What is not valid UTF-8 becomes U+FFFD, and then NAME_hex follows with the exact bytes. */
void put_bytes(struct output *out, const char *name, const void *bytes, size_t length);

#endif
