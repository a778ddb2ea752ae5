/* The command line of holdfast stress. */
#include "cli/common/commands.h"
#include "cli/stress/stress.h"

#include <unistd.h>

enum {
    OPTION_CLIENTS = OPTION_OWN,
    OPTION_DURATION,
    OPTION_SEED,
    OPTION_KILL,
    OPTION_KILL_DAEMON,
    OPTION_STALL_TIMEOUT,
    OPTION_CLUSTER,
    OPTION_SET,
};

static const int64_t LONGEST_MS = INT64_C(1000) * 3600 * 1000;

static int64_t parse_period_ms(const char *what, const char *text)
{
    int64_t period_ms = parse_duration_ms(what, text);

    if (period_ms == 0 || period_ms > LONGEST_MS)
        fail_usage("%s must be from 1ms to 1000h, not %s", what, quoted(text));
    return period_ms;
}

static void apply_option(struct stress_options *options, int option)
{
    switch (option) {
    case OPTION_CLIENTS:
        options->clients = (uint32_t)parse_number("--clients", optarg, 1, STRESS_CLIENTS_MAX);
        break;
    case OPTION_DURATION:
        options->duration_ms = parse_period_ms("--duration", optarg);
        break;
    case OPTION_SEED:
        options->seed = parse_number("--seed", optarg, 0, UINT64_MAX);
        break;
    case OPTION_KILL:
        options->kills_per_minute =
            optarg != NULL ? parse_number("--kill", optarg, 0, 600000) : 6000;
        break;
    case OPTION_KILL_DAEMON:
        options->daemon_kills_per_minute =
            optarg != NULL ? parse_number("--kill-daemon", optarg, 0, 6000) : 30;
        break;
    case OPTION_STALL_TIMEOUT:
        options->stall_ms = parse_period_ms("--stall-timeout", optarg);
        break;
    case OPTION_CLUSTER:
        options->has_cluster_keys = true;
        break;
    default:
        if (options->setting_count == STRESS_SETTINGS_MAX)
            fail_usage("--set may be given %d times at most", STRESS_SETTINGS_MAX);
        options->settings[options->setting_count++] = optarg;
    }
}

static int stress_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"clients", required_argument, NULL, OPTION_CLIENTS},
        {"duration", required_argument, NULL, OPTION_DURATION},
        {"seed", required_argument, NULL, OPTION_SEED},
        {"kill", optional_argument, NULL, OPTION_KILL},
        {"kill-daemon", optional_argument, NULL, OPTION_KILL_DAEMON},
        {"stall-timeout", required_argument, NULL, OPTION_STALL_TIMEOUT},
        {"cluster", no_argument, NULL, OPTION_CLUSTER},
        {"set", required_argument, NULL, OPTION_SET},
        COMMON_OPTIONS,
    };
    struct stress_options options = {
        .clients = 32,
        .duration_ms = 10000,
        .stall_ms = 30000,
        .seed = (uint32_t)(clock_now_ms() * getpid()),
    };

    for (int option; (option = option_next(argc, argv, "", known)) != -1;)
        apply_option(&options, option);
    if (optind < argc)
        fail_usage("%s is not an option; a rate is written as in --kill=600", quoted(argv[optind]));
    options.socket = option_socket();
    if (options.socket != NULL && (options.daemon_kills_per_minute || options.setting_count))
        fail_usage("--kill-daemon and --set act only on a private daemon; leave out --socket");
    if (options.socket == NULL && options.has_cluster_keys)
        fail_usage("a private daemon is in no cluster; with --cluster, give --socket too");
    return stress_supervise(&options);
}

const struct command stress_command = {
    .name = "stress",
    .synopsis = "[OPTION]...",
    .summary = "Load every feature, and check exclusion and progress",
    .help = "Starts a private daemon unless --socket is given; $HOLDFAST_SOCKET is ignored.\n"
            "Kills only processes that it started. Exits with 1 on a violation.\n"
            "\n"
            "      --clients N               worker processes, up to 16384 (default 32)\n"
            "      --duration TIME           how long to run (default 10s)\n"
            "      --seed N                  seeds the workers' choices; timing still varies\n"
            "      --kill[=N]                kill N workers a minute (default 6000)\n"
            "      --kill-daemon[=N]         kill the daemon N times a minute (default 30)\n"
            "      --stall-timeout TIME      this long without progress fails (default 30s)\n"
            "      --cluster                 also lock cluster keys; needs --socket\n"
            "      --set KEY=VALUE           a setting for the private daemon\n",
    .has_own_daemon = true,
    .main = stress_main,
};
