/* A kernel or sandbox that lacks a call, played by a seccomp filter on the test's own process. */
#include "tests/daemon/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

struct gap {
    const char *name;
    unsigned call;
    int error;
    unsigned argument, value; /* it is refused if this argument has this value; for 0, always */
};

static void open_gap(const struct gap *gap)
{
    unsigned argument = (unsigned)offsetof(struct seccomp_data, args) + 8 * gap->argument +
                        (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0);
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, gap->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, gap->value, 0, gap->value != 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)gap->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code}) < 0)
        test_skip("there is no seccomp");
}

enum {
    CLIENT_GAPS = 4, /* the first in the list, which fail a client's call too */
    POPULATE_WRITE = 23,
};

static const struct gap gaps[] = {
    {"madvise(MADV_POPULATE_WRITE)", SYS_madvise, EINVAL, 2, POPULATE_WRITE},
    {"madvise(MADV_WIPEONFORK)", SYS_madvise, EINVAL, 2, MADV_WIPEONFORK},
    {"madvise(MADV_DONTFORK)", SYS_madvise, EPERM, 2, MADV_DONTFORK},
    {"mremap", SYS_mremap, ENOSYS, 0, 0},
    {"futex(FUTEX_WAIT_BITSET)", SYS_futex, ENOSYS, 1, FUTEX_WAIT_BITSET},
    {"fcntl(F_OFD_GETLK)", SYS_fcntl, EINVAL, 1, F_OFD_GETLK},
    {"flock", SYS_flock, ENOSYS, 0, 0},
    {"getrandom(GRND_INSECURE)", SYS_getrandom, EINVAL, 2, GRND_INSECURE},
    {"epoll_create1", SYS_epoll_create1, ENOSYS, 0, 0},
    {"eventfd2", SYS_eventfd2, EPERM, 0, 0},
    {"signalfd4", SYS_signalfd4, ENOSYS, 0, 0},
    {"timerfd_create", SYS_timerfd_create, ENOSYS, 0, 0},
};

TEST_LOOP(the_daemon_names_a_call_that_it_lacks, COUNT_OF(gaps))
{
    struct daemon *daemon = fixture_new();

    open_gap(&gaps[_i]);
    ck_assert_int_eq(daemon_fails(daemon), 1);
    ASSERT_CONTAINS(daemon_log(daemon), scratch_printf("lacks %s;", gaps[_i].name));
}

static const struct gap optional_gaps[] = {
    {"getsockopt(SO_PEERGROUPS)", SYS_getsockopt, ENOPROTOOPT, 2, SO_PEERGROUPS},
    {"inotify_init1", SYS_inotify_init1, ENOSYS, 0, 0},
};

TEST_LOOP(the_daemon_serves_without_an_optional_call_and_says_so, COUNT_OF(optional_gaps))
{
    open_gap(&optional_gaps[_i]);
    ASSERT_CONTAINS(daemon_log(fixture_start()),
                    scratch_printf("lacks %s, so", optional_gaps[_i].name));
    ck_assert(newcomer_can_lock(hf_id(1)));
}

TEST_LOOP(the_library_names_a_call_that_it_lacks, CLIENT_GAPS)
{
    hf_session *s = NULL;
    hf_status status;
    pid_t client;

    fixture_start();
    client = child_fork();
    if (client == 0) {
        open_gap(&gaps[_i]);
        status = hf_connect(NULL, NULL, &s);
        for (uint64_t id = 0; status == HF_OK; id++)
            status = hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0);
        ASSERT_STATUS(status, HF_SYSTEM);
        ASSERT_CONTAINS(hf_errmsg(s), scratch_printf("lacks %s", gaps[_i].name));
        _exit(0);
    }
    ck_assert_int_eq(child_wait(client), 0);
}
