/* The library closes no descriptor that has merely taken the number of one of its own. */
#include "client/core/session.h"
#include "tests/client/common.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

TEST(a_keep_descriptor_is_not_taken_for_the_sessions_own)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");
    int number = s->agent.liveness.fd, keep;

    ASSERT_OK(hf_keep_fd(s, &keep));
    REQUIRE(dup2(keep, number) == number);
    pid_t child = child_fork();
    if (child == 0)
        _exit(fcntl(number, F_GETFD) < 0);
    ck_assert_int_eq(child_wait(child), 0);
}

TEST(the_programs_eventfd_is_not_taken_for_the_sessions_own)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");
    int number = hf_fd(s);

    REQUIRE(dup2(eventfd(0, EFD_CLOEXEC), number) == number);
    close(s->connection->socket.descriptor.fd);
    session_close(s);
    ck_assert_int_ge(fcntl(number, F_GETFD), 0);
}
