#include "tests/client/pool/watch.h"

#include "tests/client/allocator.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WARM_UP_ROUNDS = 10,
    NO_SECCOMP = 77,
    ALLOCATED = 78,
};

static bool forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog program = {COUNT_OF(filter), filter};

    return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

int watch_steady_work(void (*work)(hf_session *s), int rounds, const struct daemon *daemon)
{
    pid_t child = child_fork();

    if (child == 0) {
        hf_session *s = session_open("steady");

        REQUIRE(kill(daemon->pid, SIGSTOP) == 0);
        for (int round = 0; round < WARM_UP_ROUNDS; round++)
            work(s);
        if (!forbid_system_calls())
            _exit(NO_SECCOMP);
        allocator_fail(0, true);
        for (int round = 0; round < rounds && !allocator_has_failed(); round++)
            work(s);
        syscall(SYS_exit_group, allocator_has_failed() ? ALLOCATED : 0);
    }
    int status = child_wait(child);
    child_continue(daemon->pid);
    if (status == NO_SECCOMP)
        test_skip("seccomp filters are not available");
    return status;
}
