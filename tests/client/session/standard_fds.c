/* The library keeps off descriptors 0 to 2, which a program may have closed. */
#include "tests/client/common.h"
#include "tests/client/session/spy.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static unsigned closed_set;

/* What another thread's printf would do, at the moment when the table's descriptor has come. */
static void print_to_closed_ones(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (closed_set >> fd & 1)
            REQUIRE(write(fd, "overwritten", 11) < 0 && errno == EBADF);
}

static void use_the_library(void)
{
    hf_session *s;
    int kept;

    ASSERT_OK(hf_connect(NULL, "daemonized", &s));
    ASSERT_OK(hf_keep_fd(s, &kept));
    REQUIRE(kept > STDERR_FILENO && hf_fd(s) > STDERR_FILENO);
    ASSERT_OK(hf_xid_advance(s, (UINT64_C(1) << 50) + closed_set));
}

TEST(closed_standard_descriptors_stay_closed)
{
    DAEMON_START("max_locks=1000");
    for (closed_set = 1; closed_set < 8; closed_set++) {
        pid_t child = child_fork();

        if (child == 0) {
            for (int fd = 0; fd <= STDERR_FILENO; fd++)
                if (closed_set >> fd & 1)
                    close(fd);
            spy.after_receive = print_to_closed_ones;
            use_the_library();
            for (int fd = 0; fd <= STDERR_FILENO; fd++)
                REQUIRE(!(closed_set >> fd & 1) || fcntl(fd, F_GETFD) < 0);
            _exit(0);
        }
        ck_assert_int_eq(child_wait(child), 0);
    }
}

static void redirect_input(void)
{
    REQUIRE(dup2(STDERR_FILENO, STDIN_FILENO) == STDIN_FILENO);
}

TEST(a_descriptor_that_is_put_in_place_during_a_connect_is_left_open)
{
    DAEMON_START("max_locks=1000");
    close(STDIN_FILENO);
    spy.after_receive = redirect_input;
    session_open("racing");
    spy.after_receive = NULL;
    ck_assert_int_ge(fcntl(STDIN_FILENO, F_GETFD), 0);
}
