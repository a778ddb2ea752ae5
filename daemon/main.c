#include "daemon/base/log.h"
#include "daemon/base/rcu.h"
#include "daemon/config/keys.h"
#include "daemon/loop/server.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

/* Otherwise the table could be opened as descriptor 2, and be logged over. */
static void fill_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static int serve_command(const struct options *given, const struct allowlist *allowlist,
                         const struct heritage *heritage)
{
    struct options options = *given;
    char directory[PATH_MAX];
    struct problem problem;
    int status;

    if (!private_make_directory(directory, &problem)) {
        log_message(LOG_ERR, "%s", problem.text);
        return EXIT_FAILURE;
    }
    options.runtime_dir = directory;
    status = server_run(&options, allowlist, heritage);
    private_remove_directory(directory);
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
    struct heritage heritage;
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
    fill_standard_descriptors();
    server_prepare(options, &heritage);
    urcu_memb_register_thread();
    if (options->command != NULL) {
        log_init(LOG_WARNING);
        status = serve_command(options, &config.allowlist, &heritage);
    } else {
        status = server_run(options, &config.allowlist, &heritage);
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
