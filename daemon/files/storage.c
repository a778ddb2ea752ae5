#include "daemon/files/storage.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/files/fault.h"
#include "daemon/files/liveness_file.h"
#include "daemon/files/xid_file.h"
#include "shm/core/slot.h"
#include "shm/xid/horizon.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/vfs.h>

void storage_init(struct storage *storage, const char *runtime_dir, const char *state_dir)
{
    *storage = (struct storage){
        .runtime = {runtime_dir, "--runtime-dir", 0755, -1, {.file_fd = -1}},
        .state =
            {state_dir != NULL ? state_dir : runtime_dir, "--state-dir", 0700, -1, {.file_fd = -1}},
        .table_fd = -1,
        .liveness_fd = -1,
    };
}

void storage_drop_table(struct storage *storage)
{
    fault_guard(NULL, -1);
    if (storage->table.header != NULL)
        table_detach(&storage->table);
    storage->table = (struct table){0};
    descriptor_close(&storage->table_fd);
}

void storage_deinit(struct storage *storage)
{
    storage_drop_table(storage);
    descriptor_close(&storage->liveness_fd);
    directory_release(&storage->state);
    directory_release(&storage->runtime);
}

enum claim_result storage_claim(struct storage *storage, struct problem *problem)
{
    enum claim_result result = directory_claim(&storage->runtime, &storage->state, problem);

    if (result != CLAIM_DONE)
        return result;
    return directory_claim(&storage->state, &storage->runtime, problem);
}

/*
 * Clients map the table through the daemon's description, which carries a shared flock. So that
 * lock outlives the daemon for as long as any of them has the table (except on overlayfs).
 */
static bool table_is_mapped_elsewhere(const struct storage *storage)
{
    if (storage->table_fd < 0)
        return false;
    if (flock(storage->table_fd, LOCK_EX | LOCK_NB) < 0)
        return true;
    flock(storage->table_fd, LOCK_UN);
    return false;
}

static bool is_on_overlayfs(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) < 0 || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Without the liveness file there is no proof of a death, so any sign of life counts. */
static bool table_may_have_sessions(const struct storage *storage)
{
    const struct table *table = &storage->table;
    bool mapped = table_is_mapped_elsewhere(storage);
    struct identity who;
    bool by_pid;

    if (table->header == NULL)
        return mapped;
    by_pid = is_on_overlayfs(storage->table_fd);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++) {
        if (!slot_identify(table, slot, &who) || who.state == SLOT_LEFT)
            continue;
        /* A dead session's holds may be kept by a descriptor, in a process that is unknown. */
        if (mapped || who.state == SLOT_DEAD)
            return true;
        if (by_pid && (who.pid <= 0 || kill(who.pid, 0) == 0 || errno != ESRCH))
            return true;
    }
    return false;
}

/*
 * Normally the liveness file answers this. A retired table is kept open, and asked as well, only if
 * its own liveness file was removed or replaced.
 */
bool storage_has_sessions(const struct storage *storage)
{
    return (storage->liveness_fd >= 0 && liveness_any_locked(storage->liveness_fd) != 0) ||
           table_may_have_sessions(storage);
}

bool storage_table_is_sound(const struct table *table)
{
    if (fault_happened())
        table_retire(table, RETIRED_FILE_LOST);
    else if (!table_header_is_intact(table))
        table_retire(table, RETIRED_INCONSISTENT);
    return !table_is_retired(table);
}

void storage_announce_loss(struct storage *storage)
{
    uint32_t reason = RETIRED_FILE_LOST;

    if (storage->table.header != NULL) {
        /* If random bytes set the flag, nobody has yet told the sessions or woken the waiters. */
        table_retire(&storage->table, RETIRED_INCONSISTENT);
        reason = GET(storage->table.header->retired);
        if (reason == TABLE_IN_SERVICE || reason > RETIRED_BY_OPERATOR)
            reason = RETIRED_INCONSISTENT;
    }
    liveness_file_retire(storage->liveness_fd, reason);
    storage->loss = retirement_text(reason);
}

void storage_inspect(struct storage *storage)
{
    struct liveness_facts facts;

    fault_mend_size();
    if (!directory_has(&storage->runtime, TABLE_FILE_NAME, storage->table_fd) ||
        !directory_has(&storage->state, LIVENESS_FILE_NAME, storage->liveness_fd) ||
        !liveness_file_read(storage->liveness_fd, &facts) || facts.table_id != storage->table.id ||
        facts.retired != TABLE_IN_SERVICE)
        table_retire(&storage->table, RETIRED_FILE_LOST);
}

static bool reserve_from(struct storage *storage, uint64_t next, struct problem *problem)
{
    uint64_t reserved = storage->reserved_xid;

    if (next + XID_RESERVATION / 2 >= reserved)
        reserved = next < XID_LIMIT - XID_RESERVATION ? next + XID_RESERVATION : XID_LIMIT;
    if (reserved == storage->reserved_xid && directory_has(&storage->state, XID_FILE_NAME, -1))
        return true;
    if (!xid_file_write(&storage->state, reserved, problem))
        return false;
    storage->reserved_xid = reserved;
    return true;
}

bool storage_reserve_xids(struct storage *storage, uint64_t next, struct problem *problem)
{
    if (!reserve_from(storage, next, problem))
        return false;
    atomic_store(&storage->table.header->xids.reserved, storage->reserved_xid);
    return true;
}

/* Opens a file that may be missing. */
static bool open_if_there(const struct directory *directory, const char *name, int *fd,
                          struct problem *problem)
{
    int result = directory_open(directory, name);

    if (result < 0 && result != -ENOENT)
        return directory_problem(directory, "open", name, result, problem);
    *fd = result < 0 ? -1 : result;
    return true;
}

/* Opens what is there. verdict gets the result of table_attach, or -ENOENT if there is no table. */
static bool open_files(struct storage *storage, int *verdict, struct problem *problem)
{
    if (!xid_file_read(&storage->state, &storage->reserved_xid, problem) ||
        !open_if_there(&storage->state, LIVENESS_FILE_NAME, &storage->liveness_fd, problem) ||
        !open_if_there(&storage->runtime, TABLE_FILE_NAME, &storage->table_fd, problem))
        return false;
    *verdict = storage->table_fd < 0 ? -ENOENT : table_attach(&storage->table, storage->table_fd);
    if (*verdict == 0) {
        fault_guard(&storage->table, storage->table_fd);
        return true;
    }
    storage->table = (struct table){0};
    return *verdict == -ENOENT || *verdict == -EBADMSG || *verdict == -EPROTONOSUPPORT ||
           directory_problem(&storage->runtime, "map", TABLE_FILE_NAME, *verdict, problem);
}

/*
 * The xids file is written before the table and the liveness file. So if it is missing and one of
 * those exists, somebody removed it.
 */
static bool replace_missing_xids(struct storage *storage, bool force, struct problem *problem)
{
    uint64_t known = storage->table.header != NULL ? GET(storage->table.header->xids.reserved) : 0;

    if (storage->reserved_xid != 0 || (storage->liveness_fd < 0 && storage->table_fd < 0))
        return true;
    if (known != 0 && known <= XID_LIMIT) {
        log_message(LOG_WARNING, "%s/" XID_FILE_NAME " was missing; restoring it from the table",
                    SHOWN(storage->state.path));
        storage->reserved_xid = known;
        return xid_file_write(&storage->state, known, problem);
    }
    problem_set(problem,
                "%s/" XID_FILE_NAME " is missing, so transaction ids might repeat. To start them "
                "over, start once with --force, and call hf_xid_advance with an id above all that "
                "you have stored",
                SHOWN(storage->state.path));
    if (force)
        log_message(LOG_WARNING, "transaction ids start over, because of --force");
    return force;
}

static bool refuse_layout(const struct storage *storage, const struct liveness_facts *facts,
                          struct problem *problem)
{
    struct {
        uint64_t magic;
        uint32_t layout_version, required_features;
    } head;

    if (storage->table_fd < 0 || pread(storage->table_fd, &head, sizeof head, 0) != sizeof head) {
        head.layout_version = facts->layout_version;
        head.required_features = 0;
    }
    return problem_set(problem,
                       "sessions are using a table in %s with layout version %" PRIu32
                       " (features %#" PRIx32 "), and this holdfastd knows only version %d. Run "
                       "the holdfastd that made it, or stop those sessions first; --force takes "
                       "their locks away",
                       SHOWN(storage->runtime.path), head.layout_version, head.required_features,
                       TABLE_LAYOUT_VERSION);
}

/* Whether a sound table that nobody uses is worth its abandoned keys and its history of ids. */
static bool is_worth_keeping(const struct storage *storage, const struct liveness_facts *facts,
                             const struct geometry *wanted)
{
    /* After a crash of the machine, a table on a disk is a mix of older pages. */
    if (!facts->this_boot)
        return false;
    if (memcmp(&storage->table.geometry, wanted, sizeof *wanted) == 0)
        return true;
    log_message(GET(storage->table.header->marks) > 0 ? LOG_WARNING : LOG_INFO,
                "the table's size settings have changed and no session is connected: making a new "
                "table, without the old one's abandoned keys and history of transaction ids");
    return false;
}

enum storage_found storage_open(struct storage *storage, const struct geometry *wanted, bool force,
                                struct problem *problem)
{
    struct liveness_facts facts = {.layout_version = TABLE_LAYOUT_VERSION};
    const struct table *table = &storage->table;
    uint64_t id = 0;
    bool paired;
    int verdict;

    if (!open_files(storage, &verdict, problem))
        return FOUND_PROBLEM;
    paired = liveness_file_read(storage->liveness_fd, &facts) &&
             pread(storage->table_fd, &id, sizeof id, offsetof(struct table_header, id)) > 0 &&
             id == facts.table_id;
    if ((verdict == -EPROTONOSUPPORT || facts.layout_version != TABLE_LAYOUT_VERSION) &&
        facts.retired == TABLE_IN_SERVICE && !force &&
        (paired ? liveness_any_locked(storage->liveness_fd) != 0 : storage_has_sessions(storage))) {
        refuse_layout(storage, &facts, problem);
        return FOUND_PROBLEM;
    }
    if (!replace_missing_xids(storage, force, problem))
        return FOUND_PROBLEM;
    if (verdict == 0 && paired && facts.retired == TABLE_IN_SERVICE && !table_is_retired(table)) {
        if (liveness_any_locked(storage->liveness_fd) != 0 ||
            is_worth_keeping(storage, &facts, wanted)) {
            flock(storage->table_fd, LOCK_SH | LOCK_NB);
            return FOUND_TABLE;
        }
        storage_drop_table(storage);
        return FOUND_REMAINS;
    }
    if (verdict == 0)
        table_retire(table, RETIRED_FILE_LOST);
    storage_announce_loss(storage);
    if (verdict == -EBADMSG)
        storage->loss = retirement_text(RETIRED_INCONSISTENT);
    if (paired)
        storage_drop_table(storage);
    return FOUND_REMAINS;
}

static bool build_table(struct storage *storage, const struct geometry *geometry,
                        uint64_t first_xid, struct problem *problem)
{
    int result = directory_draft(&storage->runtime, TABLE_FILE_NAME);

    if (result >= 0) {
        storage->table_fd = result;
        result = table_create(&storage->table, result, geometry, first_xid, storage->reserved_xid);
    }
    if (result < 0) {
        storage->table = (struct table){0};
        if (result == -EINVAL)
            return problem_set(
                problem,
                "cannot make the table: the file system of %s lacks mmap(MAP_SHARED) "
                "or madvise(MADV_POPULATE_WRITE); choose a --runtime-dir on a tmpfs",
                SHOWN(storage->runtime.path));
        return directory_problem(&storage->runtime, "make", TABLE_FILE_NAME, result, problem);
    }
    fault_guard(&storage->table, storage->table_fd);
    flock(storage->table_fd, LOCK_SH | LOCK_NB);
    result = liveness_file_create(&storage->state, storage->table.id);
    if (result < 0)
        return directory_problem(&storage->state, "make", LIVENESS_FILE_NAME, result, problem);
    storage->liveness_fd = result;
    result = directory_commit(&storage->runtime, TABLE_FILE_NAME);
    return result == 0 ||
           directory_problem(&storage->runtime, "make", TABLE_FILE_NAME, result, problem);
}

/*
 * Writes the xids file, then the liveness file, then the table. So wherever the daemon is killed, a
 * table that has its final name has the other two files.
 */
bool storage_create(struct storage *storage, const struct geometry *geometry,
                    struct problem *problem)
{
    if (storage->first_xid == 0)
        storage->first_xid = storage->reserved_xid > 0 ? storage->reserved_xid : 1;
    if (!reserve_from(storage, storage->first_xid, problem))
        return false;
    storage_drop_table(storage);
    descriptor_close(&storage->liveness_fd);
    unlinkat(storage->runtime.fd, TABLE_FILE_NAME, 0);
    if (!build_table(storage, geometry, storage->first_xid, problem)) {
        storage_drop_table(storage);
        directory_discard(&storage->runtime, TABLE_FILE_NAME);
        return false;
    }
    storage->first_xid = 0;
    storage->loss = NULL;
    return true;
}
