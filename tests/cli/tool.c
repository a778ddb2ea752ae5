#include "tests/cli/tool.h"

#include <inttypes.h>
#include <stdlib.h>

struct program *program_expect(const char *file, int line, struct program *program, int code)
{
    if (program->status != code)
        test_fail(file, line, "exit code %d, not %d: %.1000s", program->status, code, program->err);
    return program;
}

json_object *json_of(const char *text)
{
    json_tokener *tokener = json_tokener_new();
    json_object **kept = scratch_alloc(sizeof(json_object *)); /* reachable, so not a leak */

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    *kept = json_tokener_parse_ex(tokener, text, (int)strlen(text));
    json_tokener_free(tokener);
    if (*kept == NULL)
        FAIL("not JSON: %.1000s", text);
    return *kept;
}

json_object *value_at(json_object *root, const char *path)
{
    json_object *value = NULL;

    if (json_pointer_getf(root, &value, "/%s", path) != 0)
        FAIL("no %s in %.1000s", path, json_object_to_json_string(root));
    return value;
}

uint64_t number_at(json_object *root, const char *path)
{
    json_object *value = value_at(root, path);

    if (!json_object_is_type(value, json_type_int))
        FAIL("%s is %s, not a whole number", path, json_object_to_json_string(value));
    return json_object_get_uint64(value);
}

const char *text_at(json_object *root, const char *path)
{
    json_object *value = value_at(root, path);

    if (json_object_is_type(value, json_type_string))
        return json_object_get_string(value);
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
}

size_t length_of(json_object *array)
{
    REQUIRE(json_object_is_type(array, json_type_array));
    return json_object_array_length(array);
}

json_object *item_of(json_object *array, size_t index)
{
    REQUIRE(index < length_of(array));
    return json_object_array_get_idx(array, index);
}

json_object *row_of(json_object *rows, uint64_t session)
{
    for (size_t i = 0; i < length_of(rows); i++) {
        if (number_at(item_of(rows, i), "session") == session)
            return item_of(rows, i);
    }
    FAIL("no session %" PRIu64 " in %.1000s", session, json_object_to_json_string(rows));
}

const char *decimal(uint64_t number)
{
    return scratch_printf("%" PRIu64, number);
}

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0, length = strlen(text), size = strlen(part);

    for (size_t at = 0; at + size <= length; at++)
        count += text[at] == part[0] && memcmp(text + at, part, size) == 0;
    return count;
}

void require_program(const char *name)
{
    if (RUN("sh", "-c", "command -v \"$0\"", name)->status != 0)
        test_skip(scratch_printf("%s is not installed", name));
}

hf_session *child_session(hf_session *parent, const char *label, uint64_t flags)
{
    hf_session **kept = scratch_alloc(sizeof(hf_session *)); /* reachable, so not a leak */
    hf_options options = {.size = sizeof options,
                          .label = label,
                          .parent = hf_session_handle(parent),
                          .flags = flags};

    ASSERT_OK(hf_open(&options, kept));
    return *kept;
}

void abandon(hf_key key)
{
    uint64_t before = number_at(JSON("status"), "counters/reaped_sessions");
    struct actor *holder = actor_start("doomed");

    ASSERT_OK(actor_lock(holder, key, HF_EXCLUSIVE, HF_ROBUST));
    child_kill(holder->pid);
    WAIT_UNTIL(number_at(JSON("status"), "counters/reaped_sessions") > before &&
               length_of(JSON("locks", "--session", decimal(holder->id))) == 0);
}
