/*
 * Asking the daemon. An answer is read to its end before any of it is printed, so a slow reader of
 * the output never holds up the daemon.
 */
#ifndef CLI_COMMON_QUERY_H
#define CLI_COMMON_QUERY_H

#include "cli/common/command.h"

#include <json.h>

/* Start with all zero, and reuse it. */
struct answer {
    char *text; /* lines; after a failure, its cause and remedy */
    size_t size, capacity;
    size_t read; /* how far answer_line has come */
};

/* A request for a command, to which arguments may be added. Release it with json_object_put. */
json_object *request_new(const char *command);
void request_number(json_object *request, const char *name, uint64_t value);
void request_string(json_object *request, const char *name, const char *text);

/* Adds the user's text for a key, given as it is or in hex. Exits if it cannot be a key. */
void request_key(json_object *request, const char *name, const char *text, bool is_hex);

/* Adds the user's text for a kind of key. Exits if there is no such kind. */
void request_kind(json_object *request, const char *kind);

/* Returns an exit code, and prints nothing. */
int query_quietly(json_object *request, struct answer *answer);

/* The same, but gives up on a daemon that is silent for this long, and not for 5 seconds. */
int query_within(json_object *request, struct answer *answer, int silence_ms);

/* As query_quietly, but says what went wrong. */
int query(json_object *request, struct answer *answer);

/* The same, for a command without arguments. */
int query_command(const char *command, struct answer *answer);

/* The same, for a request with no output, which it releases. */
int query_action(json_object *request);

/* The next line, without its newline, or NULL. */
const char *answer_line(struct answer *answer);

/* Parses a line. Exits if it is no JSON object. */
json_object *row_parse(const char *line);

/* The remaining lines as an array. */
json_object *answer_rows(struct answer *answer);

void answer_deinit(struct answer *answer);

#endif
