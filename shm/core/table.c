#include "shm/core/table.h"

#include "shm/core/mapping.h"
#include "shm/core/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* One page of a region, from which a mapping of it all is grown at the first use. */
struct late_mapping {
    char *base;
    size_t size;
};

static bool geometry_is_valid(const struct geometry *geometry)
{
    return geometry->max_sessions >= 1 && geometry->max_sessions <= MAX_SESSIONS_LIMIT &&
           geometry->max_locks >= MAX_LOCKS_LEAST && geometry->max_locks <= MAX_LOCKS_LIMIT &&
           geometry->relext_slots >= 1 && geometry->relext_slots <= RELEXT_SLOTS_LIMIT &&
           geometry->xid_history >= 1 && geometry->xid_history <= XID_HISTORY_LIMIT;
}

/* FNV-1a over the fields that never change. */
static uint64_t header_checksum(const struct table_header *header)
{
    const unsigned char *bytes = (const unsigned char *)header;
    uint64_t sum = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < offsetof(struct table_header, checksum); i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}

/* Maps and opens all of a table that has been laid out without a base. */
static int map_whole(struct table *table, int fd, const struct table_header *header)
{
    size_t size = regions_file_size(table);
    char *base = mapping_of_file(fd, size, size);

    if (base == MAP_FAILED)
        return -errno;
    regions_lay_out(table, header, base);
    regions_place_windows(table, base + table->size);
    regions_place_annexes(table, base + size - regions_annexes_size(table, ANNEX_COUNT));
    regions_lay_out_cluster(table, base + size - table->annexes[ANNEX_CLUSTER].size);
    table->size = size;
    /* As if the first range were the whole pool, so that every check ends at its first test. */
    SET(table->record_pool.open[0], table->record_pool.count);
    SET(table->name_pool.open[0], table->name_pool.count);
    table->open_reports = table->slot_count;
    SET(table->cluster.bodies.open, table->cluster.bodies.count);
    SET(table->cluster.tenures.open, table->cluster.tenures.count);
    SET(table->cluster.cells.open, table->cluster.cells.count);
    table->windows[WINDOW_HISTORY].open_length = UINT64_MAX;
    table->windows[WINDOW_INNER].open_length = UINT64_MAX;
    return 0;
}

static void start_xids(const struct table *table, uint64_t first_xid, uint64_t reserved_xid)
{
    struct xid_header *xids = &table->header->xids;
    struct window *history = &xids->windows[WINDOW_HISTORY];

    SET(xids->next, first_xid);
    SET(xids->horizon, first_xid);
    SET(xids->reserved, reserved_xid);
    SET(history->floor, first_xid);
    SET(history->zeroed, first_xid - first_xid % HISTORY_STEP);
    SET(history->backed, GET(history->zeroed));
}

int table_create(struct table *table, int fd, const struct geometry *geometry, uint64_t first_xid,
                 uint64_t reserved_xid)
{
    struct table_header header = {
        .magic = TABLE_MAGIC, .layout_version = TABLE_LAYOUT_VERSION, .geometry = *geometry};
    int error;

    if (!geometry_is_valid(geometry) || first_xid == 0 || first_xid >= XID_LIMIT)
        return -EINVAL;
    while (header.id == 0)
        if (getrandom(&header.id, sizeof header.id, GRND_INSECURE) < 0 && errno != EINTR)
            return -errno;
    header.checksum = header_checksum(&header);
    regions_lay_out(table, &header, NULL);
    if (ftruncate(fd, (off_t)regions_file_size(table)) < 0)
        return -errno;
    error = map_whole(table, fd, &header);
    if (error < 0)
        return error;
    error = table_back(table->header, table->dense_size);
    if (error < 0) {
        table_detach(table);
        return error;
    }
    /*
     * Where the kernel can (tmpfs, from Linux 6.1), a new process then reaches all the buckets and
     * slots in a few page faults rather than a few hundred.
     */
    madvise(table->header, table->dense_size - table->dense_size % HUGE_PAGE_SIZE, MADV_COLLAPSE);
    memcpy(table->header, &header, offsetof(struct table_header, tunables));
    SET(table->header->slots_used, FIRST_CLIENT_SLOT);
    start_xids(table, first_xid, reserved_xid);
    return 0;
}

/* Reads and checks the fixed part of the header, and lays the table out without a base. */
static int read_header(struct table *table, int fd, struct table_header *header)
{
    const size_t fixed = offsetof(struct table_header, tunables);
    struct stat file;
    ssize_t got = pread(fd, header, fixed, 0);

    if (got < 0 || fstat(fd, &file) < 0)
        return -errno;
    if ((size_t)got < fixed || header->magic != TABLE_MAGIC)
        return -EBADMSG;
    if (header->layout_version != TABLE_LAYOUT_VERSION ||
        (header->required_features & ~(uint32_t)TABLE_KNOWN_FEATURES) != 0)
        return -EPROTONOSUPPORT;
    if (header->checksum != header_checksum(header) || !geometry_is_valid(&header->geometry))
        return -EBADMSG;
    regions_lay_out(table, header, NULL);
    return (size_t)file.st_size < table->size + regions_windows_size(table) ? -EBADMSG : 0;
}

/* Makes room for the annexes, unless the file has been cut short after one came into use. */
static int lengthen(const struct table *table, int fd)
{
    const off_t used_at = offsetof(struct table_header, annexes_used);
    struct stat file;
    uint32_t used;

    if (fstat(fd, &file) < 0 || pread(fd, &used, sizeof used, used_at) != sizeof used)
        return -EIO;
    if ((size_t)file.st_size >= regions_file_size(table))
        return 0;
    if (used != 0)
        return -EBADMSG;
    return ftruncate(fd, (off_t)regions_file_size(table)) < 0 ? -errno : 0;
}

int table_attach(struct table *table, int fd)
{
    struct table_header header;
    int error = read_header(table, fd, &header);

    if (error == 0)
        error = lengthen(table, fd);
    return error < 0 ? error : map_whole(table, fd, &header);
}

/* For a table that has been laid out without a base. */
static int map_for_client(struct table *table, int fd, const struct table_header *header,
                          struct late_mapping *cluster)
{
    size_t page = (size_t)getpagesize();
    size_t early_size = regions_annexes_size(table, ANNEX_CLUSTER);
    /* They may lie beyond the end of the file, until a later daemon adds them. */
    char *annexes = mapping_closed(NULL, early_size + page, MAP_SHARED, fd,
                                   table->size + regions_windows_size(table));
    char *base;

    if (annexes == MAP_FAILED)
        return -errno;
    base = mapping_of_file(fd, table->size + page, table->dense_size);
    if (base == MAP_FAILED) {
        int error = -errno;

        munmap(annexes, early_size + page);
        return error;
    }
    regions_lay_out(table, header, base);
    regions_place_annexes(table, annexes);
    table->window_seed = base + table->size;
    *cluster = (struct late_mapping){annexes + early_size, page};
    return 0;
}

int table_attach_closed(struct table *table, int fd)
{
    struct table_header header;
    struct late_mapping *cluster;
    int error = read_header(table, fd, &header);

    if (error < 0)
        return error;
    cluster = malloc(sizeof *cluster);
    if (cluster == NULL)
        return -ENOMEM;
    error = map_for_client(table, fd, &header, cluster);
    if (error == 0)
        table->cluster_mapping = cluster;
    else
        free(cluster);
    return error;
}

int table_map_cluster(struct table *table)
{
    struct late_mapping *mapping = table->cluster_mapping;
    size_t size = table->annexes[ANNEX_CLUSTER].size;
    char *base;

    if (table->annexes[ANNEX_CLUSTER].base != NULL)
        return 0;
    base = mapping->size == size ? mapping->base : mapping_grow(mapping->base, size);
    if (base == MAP_FAILED)
        return -errno;
    if (mapping->size != size)
        *mapping = (struct late_mapping){base, size};
    regions_lay_out_cluster(table, base);
    return 0;
}

/* It needs no descriptor: the process keeps none of the table. */
int table_map_windows(struct table *table)
{
    char *start;

    if (table->windows[WINDOW_HISTORY].base != NULL)
        return 0;
    start = mapping_grow(table->window_seed, regions_windows_size(table));
    if (start == MAP_FAILED)
        return -errno;
    table->window_seed = start;
    regions_place_windows(table, start);
    return 0;
}

void table_reach_slot(struct table *table, uint32_t slot)
{
    if (slot >= table->slot_count)
        return;
    pool_reach(&table->record_pool, slot);
    pool_reach(&table->record_pool, table->record_pool.first_shared);
    pool_reach(&table->name_pool, slot);
    pool_reach(&table->name_pool, table->name_pool.first_shared);
    if (slot >= table->open_reports)
        table->open_reports = reports_open(table->reports, table->slot_count, slot);
}

void table_detach(struct table *table)
{
    bool has_windows = table->windows[WINDOW_HISTORY].base != NULL;

    if (table->header == NULL)
        return;
    munmap(table->header, table->size);
    if (table->window_seed != NULL) {
        munmap(table->window_seed,
               has_windows ? regions_windows_size(table) : (size_t)getpagesize());
        munmap(table->annexes[0].base, regions_annexes_size(table, ANNEX_CLUSTER));
        munmap(table->cluster_mapping->base, table->cluster_mapping->size);
        free(table->cluster_mapping);
    }
    table->header = NULL;
}

bool table_header_is_intact(const struct table *table)
{
    const struct table_header *header = table->header;

    return header->id == table->id && header->checksum == header_checksum(header);
}

/*
 * These two go through the mapping rather than a descriptor, which a program may have closed and
 * reused for a file of its own.
 */
int table_back(void *start, size_t size)
{
    size_t lead = (uintptr_t)start % (size_t)getpagesize();

    while (madvise((char *)start - lead, size + lead, MADV_POPULATE_WRITE) < 0)
        if (errno != EINTR)
            return errno == EFAULT ? -ENOSPC : -errno;
    return 0;
}

bool table_unback(void *start, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t lead = (page - (uintptr_t)start % page) % page;
    char *first = (char *)start + lead;

    if (size < lead + page)
        return true;
    size = (size - lead) / page * page;
    return madvise(first, size, MADV_REMOVE) == 0;
}
