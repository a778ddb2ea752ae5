#include "daemon/loop/admission.h"

#include "daemon/base/log.h"
#include "daemon/base/problem.h"
#include "daemon/base/reply.h"
#include "daemon/base/thread.h"
#include "daemon/config/settings.h"
#include "daemon/loop/unmapped.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static uid_t own_user, overflow_user;
static gid_t own_group, overflow_group;
static char own_group_name[256];
static _Atomic bool own_group_has_name;

/* On a thread that nobody waits for, since the user database may hang. Only this calls getgrgid. */
static void name_own_group(void *unused)
{
    const struct group *group = getgrgid(own_group);

    (void)unused;
    if (group == NULL)
        return;
    text_escape(own_group_name, sizeof own_group_name, group->gr_name, strlen(group->gr_name));
    /* Pairs with the load in advise. */
    atomic_store_explicit(&own_group_has_name, true, memory_order_release);
}

void admission_init(void)
{
    pthread_t thread;

    own_user = geteuid();
    own_group = getegid();
    overflow_user = unmapped_user();
    overflow_group = unmapped_group();
    if (own_group != 0 && thread_start(&thread, "hf-lookup", name_own_group, NULL) == 0)
        pthread_detach(thread);
}

static bool group_is_allowed(const struct settings *settings, gid_t group)
{
    return (group == own_group && group != overflow_group) ||
           id_list_has(&settings->allow_groups, group);
}

/* The groups that the peer had when it connected. For the event loop's thread alone. */
static bool has_allowed_group(int socket, const struct settings *settings)
{
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++) {
        if (group_is_allowed(settings, groups[i]))
            return true;
    }
    return false;
}

static void advise(const struct peer *peer, struct problem *advice)
{
    char number[16];

    snprintf(number, sizeof number, "%u", (unsigned)own_group);
    if (peer->uid == overflow_user)
        problem_set(advice, "map the user into the daemon's user namespace, where this uid stands "
                            "for everyone who is not, and add it to allow_users");
    else if (own_group == 0 || own_group == overflow_group) /* nobody should join those */
        problem_set(advice, "add the user to allow_users, or one of its groups to allow_groups, "
                            "and reload holdfastd");
    else
        problem_set(advice,
                    "add the user to the group %s and log in again, or to allow_users and reload "
                    "holdfastd",
                    atomic_load_explicit(&own_group_has_name, memory_order_acquire) ? own_group_name
                                                                                    : number);
}

static void refuse(int socket, const struct peer *peer)
{
    static struct log_limit limit;
    struct problem advice;

    advise(peer, &advice);
    log_event(&limit, LOG_NOTICE, &(struct log_fields){.event = "denied", .pid = peer->pid},
              "refused uid %u (pid %d); to admit it, %s", (unsigned)peer->uid, (int)peer->pid,
              advice.text);
    reply_send(socket, MESSAGE_DENIED, "uid %u may not use this holdfastd; %s", (unsigned)peer->uid,
               advice.text);
}

bool admission_check(int socket, struct peer *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    struct settings settings;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return false;
    *peer = (struct peer){credentials.pid, credentials.uid, credentials.gid};
    if (peer->uid == 0 || (peer->uid == own_user &&
                           (own_user != overflow_user || unmapped_is_own_user(socket, peer->pid))))
        return true;
    settings_get(&settings);
    if (id_list_has(&settings.allow_users, peer->uid) || group_is_allowed(&settings, peer->gid) ||
        has_allowed_group(socket, &settings))
        return true;
    refuse(socket, peer);
    return false;
}
