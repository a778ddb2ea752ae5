#include "daemon/config/source.h"

#include "daemon/base/small_file.h"

#include <errno.h>
#include <stdlib.h>

bool source_parse(const char *path, const char *text, size_t size,
                  const struct source_reader *reader, struct problem *problem)
{
    const char *end = text + size;
    unsigned number = 0;
    struct line line;

    while (text < end) {
        number += path != NULL;
        if (!line_read(&text, end, &line, problem) ||
            (line.key != NULL && !reader->assign(&line, path, number, reader->argument, problem)))
            return problem_locate(problem, path, number);
    }
    return true;
}

static bool apply_file(const struct config_source *source, const struct source_reader *reader,
                       struct problem *problem)
{
    char *text = malloc(CONFIG_SIZE_MAX + 1);
    ssize_t size =
        text != NULL ? small_file_read(source->path, text, CONFIG_SIZE_MAX + 1) : -ENOMEM;
    bool applied;

    if (size > CONFIG_SIZE_MAX)
        applied = problem_set(problem, "%s is larger than 1 MiB; is it the right file?",
                              SHOWN(source->path));
    else if (size >= 0)
        applied = source_parse(source->path, text, (size_t)size, reader, problem);
    else
        applied =
            (size == -ENOENT && source->optional) ||
            problem_set(problem, "cannot read %s: %s", SHOWN(source->path), strerror((int)-size));
    free(text);
    return applied;
}

bool source_read(const struct config_source *source, const struct source_reader *reader,
                 struct problem *problem)
{
    if (source->path != NULL && !apply_file(source, reader, problem))
        return false;
    for (size_t i = 0; i < source->assignment_count; i++) {
        const char *text = source->assignments[i];

        if (text[strcspn(text, "=#;\r\n")] != '=')
            return problem_set(problem, "--set \"%s\": write KEY=VALUE", SHOWN(text));
        if (!source_parse(NULL, text, strlen(text), reader, problem))
            return false;
    }
    return true;
}
