#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct daemon *fixture_new(void)
{
    struct daemon *daemon = daemon_new();

    daemon_add_args(daemon, ARGS("--state-dir", scratch_path("state"), SMALL_TABLE));
    return daemon;
}

struct daemon *fixture_start(void)
{
    struct daemon *daemon = fixture_new();

    daemon_launch(daemon);
    return daemon;
}

const char *runtime_file(const struct daemon *daemon, const char *name)
{
    return scratch_printf("%s/%s", daemon->dir, name);
}

const char *state_file(const char *name)
{
    return scratch_printf("%s/%s", scratch_path("state"), name);
}

int daemon_fails(struct daemon *daemon)
{
    daemon_spawn(daemon);
    return daemon_wait(daemon);
}

void daemon_launch_forced(struct daemon *daemon)
{
    daemon_add_args(daemon, ARGS("--force"));
    daemon_launch(daemon);
    daemon->argv[--daemon->argc] = NULL;
}

static size_t count_reloads(const struct daemon *daemon)
{
    const char *log = daemon_log(daemon);

    return count_occurrences(log, "reloaded the settings") +
           count_occurrences(log, "the settings stay as they were");
}

void daemon_reload(const struct daemon *daemon)
{
    size_t before = count_reloads(daemon);

    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    WAIT_UNTIL(count_reloads(daemon) > before);
}

hf_status try_connect(void)
{
    hf_session *s = NULL;
    hf_status status = hf_connect(NULL, "probe", &s);

    hf_disconnect(s);
    return status;
}

bool newcomer_can_lock(hf_key key)
{
    hf_session *s = session_open("newcomer");
    bool can = session_can_lock(s, key, HF_ACCESS_EXCLUSIVE);

    session_close(s);
    return can;
}

hf_xid new_xid(void)
{
    hf_session *s = session_open("xid");
    hf_xid xid = 0;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    session_close(s);
    return xid;
}

struct actor *start_holder(uint64_t id)
{
    struct actor *holder = actor_start("holder");

    ASSERT_OK(actor_lock(holder, hf_id(id), HF_EXCLUSIVE, 0));
    return holder;
}

void file_patch(const char *path, off_t offset, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && pwrite(fd, bytes, size, offset) == (ssize_t)size);
    close(fd);
}

void file_peek(const char *path, off_t offset, void *bytes, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && pread(fd, bytes, size, offset) == (ssize_t)size);
    close(fd);
}

uint64_t table_id(const struct daemon *daemon)
{
    uint64_t id = 0;

    file_peek(runtime_file(daemon, "table"), offsetof(struct table_header, id), &id, sizeof id);
    return id;
}

size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

size_t count_descriptors(pid_t pid)
{
    glob_t found;
    size_t count;

    REQUIRE(glob(scratch_printf("/proc/%d/fd/*", pid), GLOB_NOSORT, NULL, &found) == 0);
    count = found.gl_pathc;
    globfree(&found);
    return count;
}

uint64_t count_wakeups(pid_t pid)
{
    static const char field[] = "ctxt_switches:";
    uint64_t count = 0;
    glob_t found;

    REQUIRE(glob(scratch_printf("/proc/%d/task/*/status", pid), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        for (const char *at = file_read(found.gl_pathv[i]); (at = strstr(at, field)) != NULL; at++)
            count += strtoull(at + strlen(field), NULL, 10);
    }
    globfree(&found);
    return count;
}

int raw_connect(const struct daemon *daemon)
{
    int socket = transport_socket();

    REQUIRE(socket >= 0);
    REQUIRE(transport_connect(socket, daemon->socket, transport_deadline(WAIT_LIMIT_MS)) == 0);
    return socket;
}

void raw_send(int socket, struct message_head head, const char *text)
{
    head.text_length = (uint32_t)strlen(text);
    REQUIRE(transport_send(socket, &head, text, NULL, 0) == 0);
}

const struct message *raw_result(int socket)
{
    static struct message message;

    do {
        int fds[MESSAGE_FDS_MAX];

        REQUIRE(transport_wait(socket, POLLIN, transport_deadline(WAIT_LIMIT_MS)) == 0);
        REQUIRE(transport_receive(socket, &message, fds, MESSAGE_FDS_MAX) == 0);
        for (int i = 0; i < MESSAGE_FDS_MAX && fds[i] >= 0; i++)
            close(fds[i]);
    } while (message.head.type != MESSAGE_RESULT);
    return &message;
}

struct message_head raw_hello(void)
{
    struct message_head head = message_head_for(MESSAGE_HELLO);

    head.layout = TABLE_LAYOUT_VERSION;
    return head;
}

bool daemon_is_under_tsan(void)
{
    return getenv("TSAN_OPTIONS") != NULL;
}

void enter_mount_namespace(void)
{
    if (unshare(CLONE_NEWNS) < 0 || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) < 0)
        test_skip("needs the right to make a mount namespace");
}

int bind_to(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

    REQUIRE(strlen(path) < sizeof address.sun_path);
    memcpy(address.sun_path, path, strlen(path));
    REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(type == SOCK_DGRAM || listen(fd, 16) == 0);
    return fd;
}

bool become(uid_t user, gid_t group, const gid_t *groups, size_t count)
{
    return setgroups(count, groups) == 0 && setresgid(group, group, group) == 0 &&
           setresuid(user, user, user) == 0;
}

void open_scratch_to_users(void)
{
    pid_t probe = child_fork();

    if (probe == 0)
        _exit(!become(1, 1, NULL, 0));
    if (child_wait(probe) != 0)
        test_skip("needs the right to change user");
    REQUIRE(chmod(scratch_path(".."), 0711) == 0 && chmod(scratch_dir(), 0755) == 0);
}

hf_status connect_as(uid_t user, gid_t group)
{
    pid_t pid;

    open_scratch_to_users();
    pid = child_fork();
    if (pid != 0)
        return (hf_status)(child_wait(pid) - 100);
    REQUIRE(become(user, group, NULL, 0));
    _exit(100 + (int)try_connect());
}

uint64_t random_next(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}
