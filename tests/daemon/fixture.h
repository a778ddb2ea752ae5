/* What the daemon's tests share. */
#ifndef TESTS_DAEMON_FIXTURE_H
#define TESTS_DAEMON_FIXTURE_H

#include "protocol/transport.h"
#include "tests/support/harness.h"

#include <sys/socket.h>
#include <sys/types.h>

/* Settings for a table that is quick to make, and to overwrite. */
#define SMALL_TABLE                                                                           \
    "--set", "max_sessions=64", "--set", "max_locks=4096", "--set", "xid_history=1", "--set", \
        "relext_slots=4"

#define PRIVATE(...) "holdfastd", SMALL_TABLE, "--private", "--", __VA_ARGS__

#define STATUS_QUERY "{\"command\":\"status\"}"

/* A daemon with a small table and a state directory of its own, not yet started. */
struct daemon *fixture_new(void);
struct daemon *fixture_start(void);
const char *runtime_file(const struct daemon *daemon, const char *name);
const char *state_file(const char *name);

/* Starts a daemon that must exit by itself, and returns its status. */
int daemon_fails(struct daemon *daemon);

/* Starts it once with --force. */
void daemon_launch_forced(struct daemon *daemon);

/* Sends SIGHUP, and waits for the log to tell how that ended. */
void daemon_reload(const struct daemon *daemon);

/* Whether a session can be opened; it is closed again. hf_errmsg(NULL) has the detail. */
hf_status try_connect(void);

/* Whether a session that is opened now can take the key exclusively. */
bool newcomer_can_lock(hf_key key);

/* A transaction id from a session that is opened now. */
hf_xid new_xid(void);

/* An actor that holds hf_id(id) exclusively. */
struct actor *start_holder(uint64_t id);

void file_patch(const char *path, off_t offset, const void *bytes, size_t size);
void file_peek(const char *path, off_t offset, void *bytes, size_t size);
uint64_t table_id(const struct daemon *daemon);

size_t count_occurrences(const char *text, const char *part);
size_t count_descriptors(pid_t pid);

/* How often the process's threads have been given a core. */
uint64_t count_wakeups(pid_t pid);

/* The protocol without the library. raw_result skips rows; its result lasts until the next call. */
int raw_connect(const struct daemon *daemon);
void raw_send(int socket, struct message_head head, const char *text);
const struct message *raw_result(int socket);
struct message_head raw_hello(void);

/* Whether make check-tsan runs the test. */
bool daemon_is_under_tsan(void);

/* Gives the test mounts of its own, or skips it. */
void enter_mount_namespace(void);

/* A Unix socket of that type at path, which listens unless it is for datagrams. */
int bind_to(const char *path, int type);

/* Changes all of the process's ids. */
bool become(uid_t user, gid_t group, const gid_t *groups, size_t count);

/* Lets other users reach the test's directory, or skips a test that cannot become them. */
void open_scratch_to_users(void);

/* As try_connect, in a child that has become another user. */
hf_status connect_as(uid_t user, gid_t group);

/* xorshift64: the next number of a sequence whose state is not 0. */
uint64_t random_next(uint64_t *state);

#endif
