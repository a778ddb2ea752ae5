#include "daemon/config/config.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/config/line.h"

#include <fcntl.h>
#include <stdlib.h>

/* Some write a list as "a; b", in which the semicolon begins a comment. */
static bool check_comment(const struct line *line, const char *path, unsigned number,
                          enum config_rigor rigor, struct problem *problem)
{
    static struct log_limit limit;

    if (line->doubt == DOUBT_NONE || !config_is_list(line->key))
        return true;
    problem_set(problem,
                "\";\" begins a comment, so the list ends after \"%s\"; put commas between "
                "names, or begin the comment with \"#\"",
                SHOWN(line->value));
    if (line->doubt == DOUBT_STRONG && rigor == CONFIG_STRICT)
        return false;
    problem_locate(problem, path, number);
    log_event(&limit, LOG_WARNING, NULL, "%s", problem->text);
    return true;
}

bool config_parse(struct config *config, const char *path, const char *text, size_t size,
                  enum config_rigor rigor, struct problem *problem)
{
    const char *end = text + size;
    unsigned number = 0;
    struct line line;

    while (text < end) {
        number += path != NULL;
        if (!line_read(&text, end, &line, problem) ||
            (line.key != NULL && (!config_assign(config, line.key, line.value, number, problem) ||
                                  !check_comment(&line, path, number, rigor, problem))))
            return problem_locate(problem, path, number);
    }
    return true;
}

/* Reads up to CONFIG_SIZE_MAX + 1 bytes. Returns how many, or a negative errno. */
static ssize_t read_file(const char *path, char *text)
{
    /* Opening a FIFO that has no writer must not wait, though reading a pipe may. */
    CLOSED_ON_RETURN int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t size = 0;

    if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return -errno;
    while (size <= CONFIG_SIZE_MAX) {
        ssize_t got = read(fd, text + size, (size_t)(CONFIG_SIZE_MAX + 1 - size));

        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        size += got;
    }
    return size;
}

static bool apply_file(const struct config_source *source, enum config_rigor rigor,
                       struct config *config, struct problem *problem)
{
    char *text = malloc(CONFIG_SIZE_MAX + 1);
    ssize_t size = text != NULL ? read_file(source->path, text) : -ENOMEM;
    bool applied;

    if (size > CONFIG_SIZE_MAX)
        applied = problem_set(problem, "%s is larger than 1 MiB; is it the right file?",
                              SHOWN(source->path));
    else if (size >= 0)
        applied = config_parse(config, source->path, text, (size_t)size, rigor, problem);
    else
        applied =
            (size == -ENOENT && source->optional) ||
            problem_set(problem, "cannot read %s: %s", SHOWN(source->path), strerror((int)-size));
    free(text);
    return applied;
}

bool config_load(const struct config_source *source, enum config_rigor rigor, struct config *out,
                 struct problem *problem)
{
    config_defaults(out);
    if (source->path != NULL && !apply_file(source, rigor, out, problem))
        return false;
    for (size_t i = 0; i < source->assignment_count; i++) {
        const char *text = source->assignments[i];

        if (text[strcspn(text, "=#;\r\n")] != '=')
            return problem_set(problem, "--set \"%s\": write KEY=VALUE", SHOWN(text));
        if (!config_parse(out, NULL, text, strlen(text), rigor, problem))
            return false;
    }
    return allowlist_apply(&out->allowlist, &out->settings, problem);
}

bool config_complete(struct config *config, const char *path, struct problem *problem)
{
    const struct allowlist_entry *unknown = allowlist_first_unknown(&config->allowlist);

    if (unknown != NULL)
        return allowlist_explain(unknown, path, problem);
    return allowlist_apply(&config->allowlist, &config->settings, problem);
}
