/* holdfast metrics */
#include "cli/common/commands.h"
#include "cli/common/query.h"

#include <stdio.h>

static int metrics_main(int argc, char **argv)
{
    struct answer answer = {0};
    int code;

    options_none(argc, argv, 0);
    code = query_command("metrics", &answer);
    if (code == EXIT_OK)
        fputs(answer.text, stdout);
    answer_deinit(&answer);
    return code;
}

const struct command metrics_command = {
    .name = "metrics",
    .synopsis = "[OPTION]...",
    .summary = "Print the metrics in Prometheus's text format",
    .help = "The daemon serves the same over HTTP if its setting metrics_listen says where.\n\n",
    .main = metrics_main,
};
