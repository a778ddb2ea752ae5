/* The command line of holdfast run, which takes the options of flock(1) and adds its own. */
#include "cli/run/job.h"

#include "cli/run/deadline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void fail_descriptor_form(const char *what)
{
    fail_usage("%s has no meaning here: a lock belongs to a command, not to a descriptor. "
               "Use 'holdfast run NAME COMMAND'",
               what);
}

static void parse_options(struct job *job, int argc, char **argv)
{
    enum {
        OPTION_MODE = OPTION_OWN,
        OPTION_FILE,
        OPTION_ROBUST,
        OPTION_LABEL,
        OPTION_NEST,
        OPTION_CLUSTER,
        OPTION_SLOTS,
        OPTION_TAKE,
        OPTION_VERBOSE,
    };
    static const struct option options[] = {
        {"shared", no_argument, NULL, 's'},
        {"exclusive", no_argument, NULL, 'x'},
        {"mode", required_argument, NULL, OPTION_MODE},
        {"unlock", no_argument, NULL, 'u'},
        {"nonblocking", no_argument, NULL, 'n'}, /* as in flock(1), --nonblock abbreviates it */
        {"nb", no_argument, NULL, 'n'},
        {"timeout", required_argument, NULL, 'w'},
        {"t", required_argument, NULL, 'w'}, /* an abbreviation that is older than --take */
        {"wait", required_argument, NULL, 'w'},
        {"conflict-exit-code", required_argument, NULL, 'E'},
        {"close", no_argument, NULL, 'o'},
        {"cl", no_argument, NULL, 'o'}, /* an abbreviation that is older than --cluster */
        {"no-fork", no_argument, NULL, 'F'},
        {"file", no_argument, NULL, OPTION_FILE},
        {"robust", no_argument, NULL, OPTION_ROBUST},
        {"label", required_argument, NULL, OPTION_LABEL},
        {"nest", no_argument, NULL, OPTION_NEST},
        {"cluster", no_argument, NULL, OPTION_CLUSTER},
        {"slots", required_argument, NULL, OPTION_SLOTS},
        {"take", required_argument, NULL, OPTION_TAKE},
        {"verbose", no_argument, NULL, OPTION_VERBOSE},
        COMMON_OPTIONS,
    };
    bool no_wait = false, is_file = false;

    for (int option; (option = option_next(argc, argv, "+sxeunw:E:oFk:", options)) != -1;) {
        switch (option) {
        case 's':
            job->mode = HF_SHARE;
            break;
        case 'x':
        case 'e':
            job->mode = HF_EXCLUSIVE;
            break;
        case OPTION_MODE:
            job->mode = parse_mode("--mode", optarg);
            break;
        case 'n':
            no_wait = true;
            break;
        case 'w':
            job->timeout_ms = parse_duration_ms("the timeout", optarg);
            break;
        case 'E':
            job->conflict_code = (int)parse_number("the conflict exit code", optarg, 0, 255);
            break;
        case 'o':
            job->close = true;
            break;
        case 'F':
            job->no_fork = true;
            break;
        case 'k':
            job->names[job->name_count++] = optarg;
            break;
        case OPTION_FILE:
            is_file = true;
            break;
        case OPTION_ROBUST:
            job->robust = true;
            break;
        case OPTION_LABEL:
            job->label = optarg;
            break;
        case OPTION_NEST:
            job->nest = true;
            break;
        case OPTION_CLUSTER:
            job->cluster = true;
            break;
        case OPTION_SLOTS:
            job->slots = (uint32_t)parse_number("--slots", optarg, 1, SLOTS_MAX);
            break;
        case OPTION_TAKE:
            job->take = (uint32_t)parse_number("--take", optarg, 1, TAKE_MAX);
            break;
        case OPTION_VERBOSE:
            job->verbose = true;
            break;
        default:
            fail_descriptor_form("--unlock");
        }
    }
    if (no_wait)
        job->timeout_ms = 0;
    if (optind == argc)
        fail_usage("a lock's name and a command are missing");
    job->names[0] = argv[optind];
    job->path = is_file ? argv[optind] : NULL;
}

/* Before the defaults are filled in. */
static void check_slots(const struct job *job)
{
    if (job->slots == 0 && job->take != 0)
        fail_usage("--take needs --slots, which says how many permits there are");
    if (job->slots == 0)
        return;
    if (job->take > job->slots)
        fail_usage("--take %u asks for more permits than --slots %u has", job->take, job->slots);
    if (job->name_count > 1)
        fail_usage("--slots and -k exclude each other: put one run inside the other");
    if (job->mode != 0)
        fail_usage("--slots takes no mode: each permit has one holder");
    if (job->path != NULL)
        fail_usage("--slots and --file exclude each other: flock(2) has no permits");
    if (job->robust)
        fail_usage("--slots and --robust exclude each other: only a lock can be robust");
}

static void check_cluster(const struct job *job)
{
    if (!job->cluster)
        return;
    if (job->name_count > 1)
        fail_usage("--cluster and -k exclude each other: a run has one token. Put one run inside "
                   "the other");
    if (job->no_fork)
        fail_usage("--cluster and --no-fork exclude each other: nothing would stop the command "
                   "before the key lapses");
    if (job->robust)
        fail_usage("--cluster and --robust exclude each other: other hosts would not see the mark");
    if (job->path != NULL)
        fail_usage("--cluster and --file exclude each other: a file is known by its device and "
                   "inode, which differ between hosts. Give the lock a name");
    if (job->slots != 0)
        fail_usage("--cluster and --slots exclude each other: permits are for one host");
}

static void check_combination(const struct job *job)
{
    bool several = job->name_count > 1;

    if (job->close && job->no_fork)
        fail_usage("--no-fork and --close exclude each other: nothing would keep the lock");
    if (job->robust && several)
        fail_usage("--robust and -k exclude each other: only a single lock can be robust");
    if (job->robust && job->mode < HF_EXCLUSIVE)
        fail_usage("--robust needs mode exclusive or access_exclusive, to clear the mark");
    if (job->robust && job->no_fork)
        fail_usage("--robust and --no-fork exclude each other: nothing would see how the "
                   "command ends");
    if (job->path != NULL && several)
        fail_usage("--file and -k exclude each other: only a single file can be locked");
    if (job->path != NULL && job->nest)
        fail_usage("--file and --nest exclude each other: flock(2) makes no exception for an "
                   "enclosing run");
    if (job->path != NULL && job->mode != HF_SHARE && job->mode != HF_EXCLUSIVE)
        fail_usage("--file needs mode share or exclusive, since flock(2) has no others");
}

static void check_names(const struct job *job)
{
    size_t most = job->cluster ? CLUSTER_KEY_MAX : KEY_NAME_MAX;

    for (size_t i = 0; i < job->name_count; i++) {
        size_t length = strlen(job->names[i]);

        if (length == 0 || length > most)
            fail_usage("a %s has 1 to %zu bytes, not %zu", job->cluster ? "cluster key" : "name",
                       most, length);
    }
}

/* Such a name looks as if it depended on the working directory, and it does not. */
static void warn_of_relative_path(const struct job *job)
{
    for (size_t i = 0; i < job->name_count; i++) {
        if (strncmp(job->names[i], "./", 2) == 0 || strncmp(job->names[i], "../", 3) == 0) {
            fail(EXIT_OK, "%s is taken as a name, not as a path; to lock the file, use --file",
                 quoted(job->names[i]));
            return;
        }
    }
}

/* rest is what follows the name. */
static void parse_command(struct job *job, char **rest)
{
    const char *name = job->names[0];

    if (rest[0] == NULL && name[strspn(name, "0123456789")] == '\0')
        fail_descriptor_form("a descriptor's number");

    if (rest[0] != NULL && (strcmp(rest[0], "-c") == 0 || strcmp(rest[0], "--command") == 0)) {
        static char default_shell[] = "/bin/sh", flag[] = "-c", *shell_command[4];
        char *shell = getenv("SHELL");

        if (rest[1] == NULL || rest[2] != NULL)
            fail_usage("%s takes exactly one argument; quote the command", rest[0]);
        shell_command[0] = shell != NULL && *shell != '\0' ? shell : default_shell;
        shell_command[1] = flag;
        shell_command[2] = rest[1];
        job->command = shell_command;
        return;
    }
    job->command = rest[0] != NULL && strcmp(rest[0], "--") == 0 ? rest + 1 : rest;
    if (job->command[0] == NULL)
        fail_usage("a command is missing after the name %s", quoted(name));
}

void job_parse(struct job *job, int argc, char **argv)
{
    static char default_label[64];

    *job = (struct job){
        .names = need(calloc((size_t)argc, sizeof *job->names)),
        .name_count = 1,
        .timeout_ms = HF_FOREVER,
        .conflict_code = EXIT_NO,
        .arguments_end = argv + argc,
    };
    parse_options(job, argc, argv);
    check_cluster(job);
    check_slots(job);
    if (job->mode == 0)
        job->mode = HF_EXCLUSIVE;
    if (job->slots != 0 && job->take == 0)
        job->take = 1;
    check_combination(job);
    check_names(job);
    parse_command(job, argv + optind + 1);
    if (job->path == NULL && job->slots == 0 && !job->cluster)
        warn_of_relative_path(job);
    if (job->label == NULL) {
        /* Only the program: its arguments may hold secrets, and labels end up in logs. */
        snprintf(default_label, sizeof default_label, "run %s", basename(job->command[0]));
        job->label = default_label;
    }
    job->deadline_ns = deadline_after(job->timeout_ms);
}
