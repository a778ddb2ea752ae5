/* Running the peers' programs. */
#include "bench/peers/peers.h"

#include "bench/harness/meter.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

enum bench_start peer_absent(const struct bench_peer *peer, const char *remedy)
{
    bench_complain("leaving out %s: %s", peer->name, remedy);
    return START_ABSENT;
}

static bool run(const char *const *argv, const posix_spawn_file_actions_t *actions)
{
    pid_t child;
    int status;

    return posix_spawnp(&child, argv[0], actions, NULL, (char *const *)argv, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

bool program_says(const char *program, const char *argument, char *line, size_t size)
{
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

    bool ran = run((const char *[]){program, argument, NULL}, &actions);
    ssize_t length = ran ? read(ends[0], line, size - 1) : 0;
    line[length > 0 ? length : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    close(ends[1]);
    return length > 0;
}

void loop_command(const struct bench_worker *worker, const char *const *argv)
{
    struct meter meter = meter_start(worker, 1);

    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--) {
            if (!run(argv, NULL))
                bench_fail("%s failed, or is not installed", argv[0]);
        }
    }
    meter_finish(&meter, worker);
}
