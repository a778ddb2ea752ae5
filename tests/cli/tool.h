/* Reading what the tool prints. As in the harness, results last until the test ends. */
#ifndef TESTS_CLI_TOOL_H
#define TESTS_CLI_TOOL_H

#include "tests/support/harness.h"

#include <json.h>

/* Runs the tool, which must exit with the code. */
#define EXPECT(code, ...) program_expect(__FILE__, __LINE__, TOOL(__VA_ARGS__), code)
struct program *program_expect(const char *file, int line, struct program *program, int code);

/* Runs a listing with --json, and parses it strictly: JSON("locks", "--waiting"). */
#define JSON(...) json_of(EXPECT(0, __VA_ARGS__, "--json")->out)
json_object *json_of(const char *text);

/* What a path such as "0/wait/mode" leads to, which must exist; NULL if it is null. */
json_object *value_at(json_object *root, const char *path);
uint64_t number_at(json_object *root, const char *path);

/* A string as it is, and anything else as JSON: "true", "null", "[1,2]". */
const char *text_at(json_object *root, const char *path);

size_t length_of(json_object *array);
json_object *item_of(json_object *array, size_t index);

/* The first row of a session, which must have one. */
json_object *row_of(json_object *rows, uint64_t session);

const char *decimal(uint64_t number);
size_t occurrences(const char *text, const char *part);

/* Skips the test unless the program is in PATH. */
void require_program(const char *name);

/* Opens a child of a session, with the flags of hf_options. */
hf_session *child_session(hf_session *parent, const char *label, uint64_t flags);

/* Leaves the key abandoned, by killing a robust holder. */
void abandon(hf_key key);

#endif
