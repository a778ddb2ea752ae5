#include "daemon/files/placement.h"

#include "daemon/base/log.h"
#include "daemon/base/warnings.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

/*
 * Space is low when less than a tenth is free, and also less than 1 GiB, which is more than a table
 * of the default size can use. The warning stays until a quarter more than that is free, so that it
 * does not come and go with each transaction.
 */
#define LOW_FRACTION 10
#define LOW_BYTES_MAX (UINT64_C(1) << 30)

static const char *directory, *linger;

static bool is_low(const struct statfs *system)
{
    uint64_t unit = (uint64_t)system->f_frsize;
    uint64_t threshold = system->f_blocks * unit / LOW_FRACTION;
    struct problem unused;

    if (threshold > LOW_BYTES_MAX)
        threshold = LOW_BYTES_MAX;
    if (warning_get(WARNING_LOW_SPACE, &unused) != NULL)
        threshold += threshold / 4;
    return system->f_bavail * unit < threshold;
}

/* Returns whether the warning has just been withdrawn. */
static bool update(enum warning warning, bool applies, const char *event, const char *what)
{
    static struct log_limit limit;
    struct problem text = {""};

    if (applies)
        problem_set(&text, "%s %s", SHOWN(directory), what);
    if (!warning_set(warning, text.text))
        return false;
    if (applies)
        log_event(&limit, LOG_WARNING, &(struct log_fields){.event = event}, "%s", text.text);
    return !applies;
}

void placement_check(void)
{
    static struct log_limit limit;
    struct statfs system;

    update(WARNING_LOGOUT, linger != NULL && access(linger, F_OK) < 0, "logout",
           "is removed when you log out, and every lock is then lost; run loginctl enable-linger, "
           "or choose another --runtime-dir");
    if (statfs(directory, &system) < 0)
        return;
    update(WARNING_ON_DISK,
           (uint32_t)system.f_type != TMPFS_MAGIC && (uint32_t)system.f_type != RAMFS_MAGIC, "disk",
           "is on a disk, so taking a lock can stall while the kernel writes the table out; choose "
           "a --runtime-dir on a tmpfs");
    if (update(WARNING_LOW_SPACE, is_low(&system), "low-space",
               "is low on space, and requests fail with HF_FULL once none is left; enlarge its "
               "file system, or remove other files from that"))
        log_event(&limit, LOG_INFO, &(struct log_fields){.event = "low-space"},
                  "%s has enough space again", SHOWN(directory));
}

void placement_init(const char *runtime_dir, const char *linger_file)
{
    directory = runtime_dir;
    linger = linger_file;
    placement_check();
}
