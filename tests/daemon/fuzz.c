#include "tests/daemon/fuzz.h"

#include "daemon/base/log.h"
#include "daemon/config/config.h"
#include "protocol/message.h"

#include <stdlib.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition " is false\n", stderr), abort()))

/* The caller frees it. */
static char *printed(const struct settings *settings)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    MUST(out != NULL);
    config_print(settings, out);
    MUST(fclose(out) == 0);
    return text;
}

static bool parse(struct config *config, const char *text, size_t size, struct problem *problem)
{
    config_defaults(config);
    return config_parse(config, "file", text, size, CONFIG_STRICT, problem) &&
           allowlist_apply(&config->allowlist, &config->settings, problem);
}

/* A refusal is harmless text; what is accepted can make a table, and survives being printed. */
int fuzz_config(const uint8_t *data, size_t size)
{
    static struct config config, again;
    static bool quiet;
    struct problem problem = {""};
    char *first, *second;

    if (!quiet)
        log_init(LOG_ERR);
    quiet = true;
    if (!parse(&config, (const char *)data, size, &problem)) {
        MUST(problem.text[0] != '\0');
        for (const char *at = problem.text; *at != '\0'; at++)
            MUST((unsigned char)*at >= ' ' && *at != 0x7f);
        return 0;
    }
    MUST(config.settings.geometry.max_sessions - 1 < MAX_SESSIONS_LIMIT);
    MUST(config.settings.geometry.max_locks - 1 < MAX_LOCKS_LIMIT);
    MUST(config.settings.deadlock_timeout_ms > 0);
    first = printed(&config.settings);
    MUST(parse(&again, first, strlen(first), &problem));
    second = printed(&again.settings);
    MUST(strcmp(first, second) == 0);
    free(first);
    free(second);
    return 0;
}

/* What is accepted is whole, and ends in a NUL. */
int fuzz_message(const uint8_t *data, size_t size)
{
    struct message *message = malloc(sizeof *message);
    const size_t room = sizeof message->head + MESSAGE_TEXT_MAX;

    MUST(message != NULL);
    /* As if an earlier message were still there. */
    memset(message, 'x', sizeof *message);
    message->head = message_head_for(MESSAGE_HELLO);
    memcpy(message, data, size < room ? size : room);
    if (message_parse(message, size) == 0) {
        MUST(size <= room && size == sizeof message->head + message->head.text_length);
        MUST(message->head.type >= MESSAGE_HELLO && message->head.type <= MESSAGE_RESULT);
        MUST(message->text[message->head.text_length] == '\0');
    }
    free(message);
    return 0;
}

#ifdef FUZZ_TARGET
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return FUZZ_TARGET(data, size);
}
#endif
