#include "tests/cli/run/script.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct daemon *stage(enum locker locker)
{
    static const char *const commands[] = {"flock", "holdfast run", "holdfast run --file"};
    struct daemon *daemon = DAEMON_START();

    if (locker != RUN_NAME)
        require_program("flock");
    REQUIRE(chdir(scratch_dir()) == 0 && setenv("LOCK", commands[locker], 1) == 0);
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    /* A shell cannot trap what came ignored. */
    (void)signal(SIGHUP, SIG_DFL);
    (void)signal(SIGQUIT, SIG_DFL);
    (void)signal(SIGPIPE, SIG_DFL);
    file_write("busy", "");
    return daemon;
}

struct program *script_start(const char *line)
{
    return program_start(ARGS("setsid", "sh", "-c", line));
}

struct program *locked_start(const char *options, const char *script)
{
    REQUIRE(setenv("SCRIPT", script, 1) == 0);
    return script_start(scratch_printf("exec $LOCK %s k sh -c \"$SCRIPT\"", options));
}

void await_output(const struct program *program, const char *part)
{
    WAIT_UNTIL(strstr(file_read(program->out_path), part) != NULL);
}

pid_t await_pid(const struct program *program)
{
    await_output(program, "\n");
    return (pid_t)strtol(file_read(program->out_path), NULL, 10);
}

bool is_free(void)
{
    struct program *probe = SHELL("$LOCK -n -E 42 k true");

    if (probe->status != 0 && probe->status != 42)
        FAIL("exit code %d: %s", probe->status, probe->err);
    return probe->status == 0;
}

void finish_steps(void)
{
    REQUIRE(unlink("busy") == 0);
}
