/*
 * The names in allow_users and allow_groups that have no id when the daemon starts. It serves
 * without them, and admits each as soon as a later lookup finds it. For the event loop's thread.
 */
#ifndef DAEMON_LOOP_MISSING_NAMES_H
#define DAEMON_LOOP_MISSING_NAMES_H

#include "daemon/config/allowlist.h"

#include <event2/event.h>

struct missing_names;

/*
 * Looks up the allowlist's names, waiting at most two seconds, and warns of those that are still
 * unknown. path is that of the configuration file. NULL without memory.
 */
struct missing_names *missing_names_new(struct event_base *base, const struct allowlist *allowlist,
                                        const char *path);

/* Stops looking, as when a reload has replaced the lists. NULL is fine. */
void missing_names_free(struct missing_names *names);

#endif
