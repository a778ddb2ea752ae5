#include "cluster/program/options.h"

#include "daemon/base/log.h"
#include "protocol/transport.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#define DEFAULT_CONFIG SYSCONFDIR "/holdfast/holdfast-etcd.conf"

static const char help[] =
    "Usage: holdfast-etcd [OPTION]...\n"
    "Get cluster keys from etcd for the processes of this host, in the foreground.\n"
    "\n"
    "  --config FILE      read settings from FILE, which must exist (default, if it\n"
    "                     exists: " DEFAULT_CONFIG ")\n"
    "  --set KEY=VALUE    override a setting; may be repeated\n"
    "  --check            print the effective settings and exit\n"
    "  --socket PATH      the socket of holdfastd (default: $HOLDFAST_SOCKET, else\n"
    "                     " TRANSPORT_DEFAULT_SOCKET ")\n"
    "  --help             print this and exit\n"
    "  --version          print the version and exit\n"
    "\n"
    "The setting endpoints has no default: --set endpoints=https://HOST:PORT\n"
    "SIGTERM stops the program. Held keys stay held if it is back within their time.\n"
    "See holdfast-etcd(8) and holdfast-etcd.conf(5).\n";

static int usage_error(const char *what, const char *argument)
{
    log_message(LOG_ERR, "%s%s; see holdfast-etcd --help", what, SHOWN(argument));
    return EX_USAGE;
}

static int print(const char *text)
{
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cluster_options_parse(struct cluster_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"set", required_argument, NULL, 's'},
        {"check", no_argument, NULL, 'k'},
        {"socket", required_argument, NULL, 'S'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    struct config_source *config = &options->config;

    *options = (struct cluster_options){
        .config = {.path = DEFAULT_CONFIG,
                   .optional = true,
                   .assignments = calloc((size_t)argc + 1, sizeof(char *))}};
    if (config->assignments == NULL) {
        log_message(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    for (;;) {
        const char *argument = optind < argc ? argv[optind] : "";
        int option = getopt_long(argc, argv, "+:hV", known, NULL);

        if (option == ':' || ((option == 'c' || option == 'S') && *optarg == '\0'))
            return usage_error("a value is missing after ", argument);
        switch (option) {
        case -1:
            return optind >= argc ? CLUSTER_OPTIONS_GO_ON
                                  : usage_error("unexpected argument ", argv[optind]);
        case 'c':
            config->path = optarg;
            config->optional = false;
            break;
        case 's':
            config->assignments[config->assignment_count++] = optarg;
            break;
        case 'k':
            options->check = true;
            break;
        case 'S':
            options->socket = optarg;
            break;
        case 'h':
            return print(help);
        case 'V':
            return print("holdfast-etcd " PACKAGE_VERSION "\n");
        default:
            return usage_error("unknown option ", argument);
        }
    }
}

void cluster_options_deinit(struct cluster_options *options)
{
    free(options->config.assignments);
}
