#include "cluster/program/options.h"
#include "cluster/program/service.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"

#include <stdlib.h>
#include <sysexits.h>

static int run(const struct cluster_options *options)
{
    static struct cluster_config config;
    struct problem problem;

    if (!cluster_config_load(&config, &options->config, &problem)) {
        log_message(LOG_ERR, "%s", problem.text);
        return EX_CONFIG;
    }
    if (options->check) {
        cluster_config_print(&config, stdout);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    descriptor_fill_standard();
    return cluster_service_run(&config, options->socket);
}

int main(int argc, char **argv)
{
    struct cluster_options options;
    int status;

    log_set_program("holdfast-etcd");
    log_init(LOG_INFO);
    status = cluster_options_parse(&options, argc, argv);
    if (status == CLUSTER_OPTIONS_GO_ON)
        status = run(&options);
    cluster_options_deinit(&options);
    log_deinit();
    return status;
}
