/* holdfast clear */
#include "cli/common/commands.h"
#include "cli/common/query.h"

static int clear_main(int argc, char **argv)
{
    enum {
        OPTION_KIND = OPTION_OWN,
        OPTION_HEX
    };
    static const struct option options[] = {
        {"kind", required_argument, NULL, OPTION_KIND},
        {"hex", no_argument, NULL, OPTION_HEX},
        COMMON_OPTIONS,
    };
    json_object *request = request_new("clear");
    bool hex = false;

    for (int option; (option = option_next(argc, argv, "", options)) != -1;) {
        if (option == OPTION_KIND)
            request_kind(request, optarg);
        else
            hex = true;
    }
    operands_expect(argc, argv, 1);
    request_key(request, "key", argv[optind], hex);
    return query_action(request);
}

const struct command clear_command = {
    .name = "clear",
    .synopsis = "[OPTION]... KEY",
    .summary = "Declare an abandoned key consistent again",
    .help = "HF_ROBUST requests stop getting HF_ABANDONED, so first repair what the key\n"
            "guards. No lock is released. Exits with 1 if the key is not abandoned.\n\n"
            "      --kind KIND               name (the default), id, relation, page or tuple\n"
            "      --hex                     KEY is in hex, as key_hex is\n",
    .main = clear_main,
};
