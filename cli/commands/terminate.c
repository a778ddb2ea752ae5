/*
 * holdfast terminate. The daemon only says which process it is; the signal is this process's own,
 * so the kernel decides who may send it.
 */
#include "cli/common/commands.h"
#include "cli/common/query.h"
#include "cli/common/row.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl has no sigabbrev_np. */
#define NAMED(name) [SIG##name] = #name
static const char *const signal_names[] = {
    NAMED(HUP),    NAMED(INT),  NAMED(QUIT),  NAMED(ILL),  NAMED(TRAP), NAMED(ABRT),
    NAMED(BUS),    NAMED(FPE),  NAMED(KILL),  NAMED(USR1), NAMED(SEGV), NAMED(USR2),
    NAMED(PIPE),   NAMED(ALRM), NAMED(TERM),  NAMED(CHLD), NAMED(CONT), NAMED(STOP),
    NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),  NAMED(URG),  NAMED(XCPU), NAMED(XFSZ),
    NAMED(VTALRM), NAMED(PROF), NAMED(WINCH), NAMED(POLL), NAMED(PWR),  NAMED(SYS),
#ifdef SIGSTKFLT
    NAMED(STKFLT),
#endif
};

static int parse_signal(const char *text)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;

    if (isdigit((unsigned char)text[0]))
        return (int)parse_number("--signal", text, 1, (uint64_t)SIGRTMAX);
    for (size_t number = 1; number < sizeof signal_names / sizeof *signal_names; number++) {
        if (signal_names[number] != NULL && strcasecmp(name, signal_names[number]) == 0)
            return (int)number;
    }
    fail_usage("--signal must be a name such as TERM or KILL, or a number, not %s", quoted(text));
}

static bool shares_namespace(json_object *process)
{
    struct stat own;

    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == row_number(process, "namespace");
}

/* False only if /proc shows that the process does not map the file that every session maps. */
static bool may_map(pid_t pid, uint64_t inode)
{
    char self[16] = "", *line = NULL;
    bool found = false, any = false;
    size_t capacity = 0;
    FILE *maps;

    /* This /proc may number processes as another namespace does. */
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return true;
    maps = fopen(show("/proc/%d/maps", pid), "re");
    if (maps == NULL)
        return true;
    while (!found && getline(&line, &capacity, maps) > 0) {
        const char *field = line;

        for (int i = 0; i < 4 && field != NULL; i++)
            field = strchr(field + 1, ' ');
        /* overlayfs may put a layer's number in the high bits of what stat reports. */
        found = field != NULL && (uint32_t)strtoull(field, NULL, 10) == (uint32_t)inode;
        any = true;
    }
    free(line);
    fclose(maps);
    return found || !any;
}

/*
 * The pidfd pins down one process, and a session that is still alive afterwards shows that this
 * is its own, and not a later one with the same number.
 */
static int signal_process(json_object *request, json_object *process, int number)
{
    pid_t pid = (pid_t)row_number(process, "pid");
    uint64_t inode = row_number(process, "must_map");
    struct answer again = {0};
    int pidfd, code;

    if (pid == 0)
        return fail(EXIT_NO, "%s is outside the daemon's PID namespace; signal it where it runs",
                    show_client(process));
    if (!shares_namespace(process))
        return fail(EXIT_NO,
                    "cannot tell which process %s is from here; run this in the daemon's "
                    "PID namespace, with /proc mounted",
                    show_client(process));
    pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return fail(errno == ESRCH ? EXIT_NO : EXIT_SYSTEM, "cannot open the process of %s: %s",
                    show_client(process), strerror(errno));
    code = query(request, &again);
    if (code == EXIT_OK && inode != 0 && !may_map(pid, inode))
        code = fail(EXIT_NO,
                    "%s connected to an earlier daemon, and here that pid is another "
                    "process; signal it where it runs",
                    show_client(process));
    if (code == EXIT_OK && syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0) < 0)
        code = fail(errno == EPERM || errno == ESRCH ? EXIT_NO : EXIT_SYSTEM,
                    "cannot signal %s: %s%s", show_client(process), strerror(errno),
                    errno == EPERM ? "; run this as its user or as root" : "");
    if (code == EXIT_OK && row_number(process, "other_sessions") > 0)
        fail(EXIT_OK, "the process of %s has other sessions too (%s), and they end if it does",
             show_client(process), show_field(process, "other_sessions"));
    answer_deinit(&again);
    close(pidfd);
    return code;
}

static int terminate_main(int argc, char **argv)
{
    static const struct option options[] = {{"signal", required_argument, NULL, 's'},
                                            COMMON_OPTIONS};
    json_object *request = request_new("process");
    struct answer answer = {0};
    int number = SIGTERM, code;

    while (option_next(argc, argv, "s:", options) != -1)
        number = parse_signal(optarg);
    operands_expect(argc, argv, 1);
    request_number(request, "session", parse_number("SESSION", argv[optind], 1, UINT64_MAX));
    code = query(request, &answer);
    if (code == EXIT_OK) {
        json_object *process = row_parse(answer_line(&answer));

        code = signal_process(request, process, number);
        json_object_put(process);
    }
    answer_deinit(&answer);
    json_object_put(request);
    return code;
}

const struct command terminate_command = {
    .name = "terminate",
    .synopsis = "[OPTION]... SESSION",
    .summary = "Signal the process of a session",
    .help = "The signal is sent with your own rights. The locks go when the process dies,\n"
            "with those of its other sessions. Exits with 1 if no signal could be sent.\n\n"
            "  -s, --signal SIGNAL           a name or a number (default: TERM)\n",
    .main = terminate_main,
};
