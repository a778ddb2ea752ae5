#include "daemon/config/config.h"

#include "daemon/base/log.h"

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

struct reading {
    struct config *config;
    enum config_rigor rigor;
};

static bool assign(const struct line *line, const char *path, unsigned number, void *argument,
                   struct problem *problem)
{
    const struct reading *reading = argument;

    return config_assign(reading->config, line->key, line->value, number, problem) &&
           check_comment(line, path, number, reading->rigor, problem);
}

bool config_parse(struct config *config, const char *path, const char *text, size_t size,
                  enum config_rigor rigor, struct problem *problem)
{
    struct reading reading = {config, rigor};

    return source_parse(path, text, size, &(struct source_reader){assign, &reading}, problem);
}

bool config_load(const struct config_source *source, enum config_rigor rigor, struct config *out,
                 struct problem *problem)
{
    struct reading reading = {out, rigor};

    config_defaults(out);
    return source_read(source, &(struct source_reader){assign, &reading}, problem) &&
           allowlist_apply(&out->allowlist, &out->settings, problem);
}

bool config_complete(struct config *config, const char *path, struct problem *problem)
{
    const struct allowlist_entry *unknown = allowlist_first_unknown(&config->allowlist);

    if (unknown != NULL)
        return allowlist_explain(unknown, path, problem);
    return allowlist_apply(&config->allowlist, &config->settings, problem);
}
