/* holdfast cancel */
#include "cli/common/commands.h"
#include "cli/common/query.h"

static int cancel_main(int argc, char **argv)
{
    json_object *request = request_new("cancel");

    options_none(argc, argv, 1);
    request_number(request, "session", parse_number("SESSION", argv[optind], 1, UINT64_MAX));
    return query_action(request);
}

const struct command cancel_command = {
    .name = "cancel",
    .synopsis = "[OPTION]... SESSION",
    .summary = "End a session's wait",
    .help = "The waiting call returns HF_CANCELED, and the session keeps all that it holds.\n"
            "Only root and the session's own user may do this. Exits with 1 if the session\n"
            "is another user's, is not waiting or does not exist.\n\n",
    .main = cancel_main,
};
