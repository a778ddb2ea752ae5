#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/rcu.h"
#include "daemon/config/keys.h"
#include "daemon/loop/private.h"
#include "daemon/loop/server.h"
#include "process/temporary.h"

#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

static int serve_command(const struct options *given, const struct allowlist *allowlist,
                         const struct inherited_state *inherited)
{
    struct options options = *given;
    /* Root's command may change user. It should then reach the daemon, which explains a refusal. */
    bool shared = geteuid() == 0 || allowlist->count > 0;
    char directory[PATH_MAX];
    struct command command;
    struct problem problem;
    int status;

    if (!private_make_directory(directory, shared, &problem)) {
        log_message(LOG_ERR, "%s", problem.text);
        return EXIT_FAILURE;
    }
    if (!command_init(&command, options.command, inherited, &problem)) {
        log_message(LOG_ERR, "%s", problem.text);
        tree_remove(directory);
        return EXIT_FAILURE;
    }
    options.runtime_dir = directory;
    status = server_run(&options, allowlist, inherited, &command);
    tree_remove(directory);
    command_deinit(&command);
    return status;
}

static bool look_up_now(struct config *config, const char *path, struct problem *problem)
{
    for (size_t i = 0; i < config->allowlist.count; i++) {
        struct allowlist_entry *entry = &config->allowlist.entries[i];

        if (entry->error != 0)
            allowlist_look_up(entry);
        if (entry->error != 0)
            break;
    }
    return config_complete(config, path, problem);
}

static int run(const struct options *options)
{
    enum config_rigor rigor = options->check ? CONFIG_STRICT : CONFIG_LENIENT;
    struct inherited_state inherited;
    struct config config;
    struct problem problem;
    int status;

    if (!config_load(&options->config, rigor, &config, &problem) ||
        (options->check && !look_up_now(&config, options->config.path, &problem))) {
        log_message(LOG_ERR, "%s", problem.text);
        return EX_CONFIG;
    }
    if (options->check) {
        config_print(&config.settings, stdout);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (settings_publish(&config.settings) < 0) {
        log_message(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    descriptor_fill_standard();
    server_prepare(options, &inherited);
    urcu_memb_register_thread();
    if (options->command != NULL) {
        log_init(LOG_WARNING);
        status = serve_command(options, &config.allowlist, &inherited);
    } else {
        status = server_run(options, &config.allowlist, &inherited, NULL);
    }
    urcu_memb_unregister_thread();
    settings_withdraw();
    return status;
}

int main(int argc, char **argv)
{
    struct options options;
    int status;

    log_init(LOG_INFO);
    status = options_parse(&options, argc, argv);
    if (status == OPTIONS_GO_ON)
        status = run(&options);
    options_deinit(&options);
    log_deinit();
    return status;
}
