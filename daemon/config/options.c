#include "daemon/config/options.h"

#include "daemon/base/log.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#define DEFAULT_CONFIG SYSCONFDIR "/holdfast/holdfastd.conf"
#define DEFAULT_RUNTIME_DIR "/run/holdfast"
#define DEFAULT_STATE_DIR "/var/lib/holdfast"

static const char help[] =
    "Usage: holdfastd [OPTION]...\n"
    "       holdfastd [OPTION]... --private -- COMMAND [ARG]...\n"
    "Serve locks to the processes of this host, in the foreground.\n"
    "\n"
    "  --config FILE      read settings from FILE, which must exist (default, if it\n"
    "                     exists: " DEFAULT_CONFIG ")\n"
    "  --set KEY=VALUE    override a setting; may be repeated\n"
    "  --check            print the effective settings and exit\n"
    "  --runtime-dir DIR  keep the table in DIR and listen on DIR/socket\n"
    "                     (default: " DEFAULT_RUNTIME_DIR ")\n"
    "  --state-dir DIR    keep what must outlast the runtime directory in DIR\n"
    "                     (default: that of --runtime-dir, else " DEFAULT_STATE_DIR ")\n"
    "  --force            make a new table although sessions of a lost one remain;\n"
    "                     a sound table is always kept\n"
    "  --private          serve from a temporary directory while COMMAND runs with\n"
    "                     HOLDFAST_SOCKET set, and exit with its status\n"
    "  --user             serve this user alone, from $XDG_RUNTIME_DIR/holdfast and\n"
    "                     ~/.local/state/holdfast, with settings in ~/.config/holdfast\n"
    "  --help             print this and exit\n"
    "  --version          print the version and exit\n"
    "\n"
    "SIGHUP reloads the settings. SIGTERM stops the daemon, and every lock stays held.\n"
    "See holdfastd(8) and holdfastd.conf(5).\n";

static int usage_error(const char *what, const char *argument)
{
    log_message(LOG_ERR, "%s%s; see holdfastd --help", what, SHOWN(argument));
    return EX_USAGE;
}

static int print(const char *text)
{
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Fills in the paths that the command line has not given. */
static int use_user_paths(struct options *options)
{
    struct user_paths *paths = &options->user_paths;

    user_paths_find(paths);
    if (options->config.path == NULL && paths->config[0] != '\0') {
        options->config.path = paths->config;
        options->config.optional = true;
    }
    if (options->state_dir == NULL && paths->state_dir[0] == '\0')
        return usage_error("--user needs a home directory: set HOME, or give --state-dir", "");
    if (options->state_dir == NULL)
        options->state_dir = paths->state_dir;
    if (options->runtime_dir == NULL && paths->runtime_dir[0] != '\0') {
        options->runtime_dir = paths->runtime_dir;
        options->linger_file = paths->linger_file;
    } else if (options->runtime_dir == NULL) {
        options->runtime_dir = options->state_dir;
    }
    return OPTIONS_GO_ON;
}

static int take_operands(struct options *options, bool is_private, char **operands)
{
    if (!is_private && operands[0] != NULL)
        return usage_error("a command needs --private: ", operands[0]);
    if (is_private && operands[0] == NULL)
        return usage_error("--private needs a command", "");
    if (is_private && options->runtime_dir != NULL)
        return usage_error("--private makes its own directory, so drop --runtime-dir", "");
    if (is_private && options->user)
        return usage_error("--private makes its own directory, so drop --user", "");
    if (options->user)
        return use_user_paths(options);
    if (is_private) {
        options->command = operands;
        return OPTIONS_GO_ON;
    }
    if (options->config.path == NULL) {
        options->config.path = DEFAULT_CONFIG;
        options->config.optional = true;
    }
    if (options->runtime_dir == NULL) {
        options->runtime_dir = DEFAULT_RUNTIME_DIR;
        if (options->state_dir == NULL)
            options->state_dir = DEFAULT_STATE_DIR;
    }
    return OPTIONS_GO_ON;
}

int options_parse(struct options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"set", required_argument, NULL, 's'},
        {"check", no_argument, NULL, 'k'},
        {"runtime-dir", required_argument, NULL, 'r'},
        {"state-dir", required_argument, NULL, 'd'},
        {"force", no_argument, NULL, 'f'},
        {"private", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"user", no_argument, NULL, 'u'},
        {0},
    };
    bool is_private = false;

    *options = (struct options){.config.assignments = calloc((size_t)argc + 1, sizeof(char *))};
    if (options->config.assignments == NULL) {
        log_message(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    for (;;) {
        const char *argument = optind < argc ? argv[optind] : "";
        int option = getopt_long(argc, argv, "+:hV", known, NULL);

        if (option == ':' || (option > 0 && strchr("crd", option) != NULL && *optarg == '\0'))
            return usage_error("a value is missing after ", argument);
        switch (option) {
        case -1:
            return take_operands(options, is_private, argv + optind);
        case 'c':
            options->config.path = optarg;
            break;
        case 's':
            options->config.assignments[options->config.assignment_count++] = optarg;
            break;
        case 'k':
            options->check = true;
            break;
        case 'r':
            options->runtime_dir = optarg;
            break;
        case 'd':
            options->state_dir = optarg;
            break;
        case 'f':
            options->force = true;
            break;
        case 'p':
            is_private = true;
            break;
        case 'u':
            options->user = true;
            break;
        case 'h':
            return print(help);
        case 'V':
            return print("holdfastd " PACKAGE_VERSION "\n");
        default:
            return usage_error("unknown option ", argument);
        }
    }
}

void options_deinit(struct options *options)
{
    free(options->config.assignments);
}
