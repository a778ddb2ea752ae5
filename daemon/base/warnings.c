#include "daemon/base/warnings.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct problem warnings[WARNING_COUNT];

bool warning_set(enum warning warning, const char *text)
{
    bool changed;

    pthread_mutex_lock(&mutex);
    changed = strcmp(warnings[warning].text, text) != 0;
    problem_set(&warnings[warning], "%s", text);
    pthread_mutex_unlock(&mutex);
    return changed;
}

const char *warning_get(enum warning warning, struct problem *out)
{
    static const char *const settings[WARNING_COUNT] = {
        [WARNING_ALLOW_USERS] = "allow_users",       [WARNING_ALLOW_GROUPS] = "allow_groups",
        [WARNING_METRICS_LISTEN] = "metrics_listen", [WARNING_ON_DISK] = "runtime-dir",
        [WARNING_LOW_SPACE] = "runtime-dir",         [WARNING_LOGOUT] = "runtime-dir",
    };

    pthread_mutex_lock(&mutex);
    *out = warnings[warning];
    pthread_mutex_unlock(&mutex);
    return out->text[0] != '\0' ? settings[warning] : NULL;
}
