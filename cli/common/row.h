/* The fields of the daemon's JSON rows, as people read them. Every text from here is inert. */
#ifndef CLI_COMMON_ROW_H
#define CLI_COMMON_ROW_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* A field that is missing or null is NULL, 0 or false, and so is any field of NULL. */
json_object *row_field(json_object *row, const char *name);
uint64_t row_number(json_object *row, const char *name);
double row_real(json_object *row, const char *name);
bool row_flag(json_object *row, const char *name);

/* Each result below is valid for the next SHOWN_RING - 1 calls of any of them. */
enum {
    SHOWN_RING = 32
};

const char *show(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A string, with its exact bytes escaped; a number; or "-" for null. */
const char *show_field(json_object *row, const char *name);

/* The same for a message, in which users' bytes are escaped already: quotes stay as they are. */
const char *show_message(json_object *row, const char *name);

/* A field of seconds, such as "12ms", "3.4s" or "2h05m"; or "-" for null. */
const char *show_age(json_object *row, const char *name);

/* From "kind" and "key": a name in quotes, or such as "relation 1/2" or cluster "leader". */
const char *show_key(json_object *row);

/* From "mode", or from "count" and "limit" for permits: "exclusive", or "2 of 4 permits". */
const char *show_mode(json_object *row);

/* Whether "mode" says that the row is about a semaphore. */
bool row_is_permit(json_object *row);

/* Whether a row of locks, or the "wait" of blockers, is for this host to be granted the key. */
bool row_awaits_host(json_object *row);

/* Whether the status is of a host in a cluster. A daemon of release 0.1 does not say. */
bool status_has_cluster(json_object *status);

/* From "parent" and "detached": "7", "7 (detached)", or "-". */
const char *show_parent(json_object *row);

/* From "kept_by": the word, followed by such as " by 12, 13" if that names any process. */
const char *show_kept_by(json_object *row, const char *word);

/* From "session", "pid" and "label": session 7 (pid 123, "worker"), or (kept by 124, "worker"). */
const char *show_client(json_object *row);

/* How many columns of a terminal the text takes. */
size_t shown_width(const char *text);

/* How many of its bytes fit in that many columns. */
size_t shown_fit(const char *text, size_t columns);

#endif
