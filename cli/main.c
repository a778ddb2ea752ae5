/* The holdfast tool: finds the command that the first operand names. */
#include "cli/common/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of --help. */
static const struct command *const commands[] = {
    /* Locking */
    &run_command,

    /* Looking */
    &status_command,
    &locks_command,
    &sessions_command,
    &blockers_command,
    &deadlocks_command,
    &contention_command,
    &cluster_command,
    &top_command,
    &graph_command,
    &metrics_command,

    /* Intervening */
    &cancel_command,
    &terminate_command,
    &clear_command,

    /* Testing */
    &verify_command,
    &stress_command,

    /* Measuring */
    &bench_command,

    NULL,
};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command != NULL; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
    }
    fail_usage("there is no command %s", quoted(name));
}

static int dispatch(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS};
    static char help_option[] = "--help";

    option_next(argc, argv, "+", options);
    if (optind == argc)
        fail_usage("a command is missing");
    if (strcmp(argv[optind], "help") == 0) {
        char *topic = argv[optind + 1];
        bool general = topic == NULL || topic[0] == '-' || strcmp(topic, "help") == 0;
        char *words[] = {topic, help_option, NULL};

        if (!general)
            return command_run(find_command(topic), 2, words);
        words[0] = argv[0];
        optind = 0;
        option_next(2, words, "+", options); /* prints the help, and exits */
    }
    return command_run(find_command(argv[optind]), argc - optind, argv + optind);
}

int main(int argc, char **argv)
{
    static char help[4096] = "Commands, each with its own --help:\n";
    static const struct command tool = {
        .name = "",
        .synopsis = "[OPTION]... COMMAND [ARG]...",
        .summary = "Take locks from holdfastd, and see who holds them and who waits",
        .help = help,
        .main = dispatch,
    };

    for (const struct command *const *command = commands; *command != NULL; command++) {
        snprintf(help + strlen(help), sizeof help - strlen(help), "  %-11s%s\n", (*command)->name,
                 (*command)->summary);
    }
    snprintf(help + strlen(help), sizeof help - strlen(help), "\nOptions of every command:\n");
    return command_run(&tool, argc, argv);
}
