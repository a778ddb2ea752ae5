/* What the command line of holdfast run asks for. */
#ifndef CLI_RUN_JOB_H
#define CLI_RUN_JOB_H

#include "cli/common/command.h"

enum {
    /* Shell scripts use descriptors 0 to 9 as they please, and would close ours by accident. */
    PASSED_FD_LEAST = 10,
    CLUSTER_KEY_MAX = 1024, /* bytes, as hf_cluster_name takes */
    SLOTS_MAX = 65536,
    /* The numbers must fit in one environment variable, for which Linux allows 128 KiB. */
    TAKE_MAX = 16384,
};

struct job {
    const char **names; /* NAME, then those of -k. With --file, the name of the file's key */
    size_t name_count;
    const char *path; /* with --file, else NULL */
    hf_mode mode;
    uint32_t slots, take; /* with --slots: the limit, and how many permits; else 0 */
    int64_t timeout_ms;   /* 0 with -n, and HF_FOREVER without -n or -w */
    int64_t deadline_ns;  /* when that runs out, on the monotonic clock; or NO_DEADLINE */
    int conflict_code;
    bool close, cluster, nest, no_fork, robust, verbose;
    const char *label;
    char **command;
    char **arguments_end; /* the NULL that ends argv */
};

/* Exits with a usage error if the command line is bad. Free job->names. */
void job_parse(struct job *job, int argc, char **argv);

#endif
