#include "shm/core/table.h"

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

enum {
    HUGE_PAGE_SIZE = 2 << 20,
    LEAST_BUCKETS = 4096,
    LEAST_NAME_CHUNKS = 16, /* so that the smallest table takes the longest names */
    HISTORY_FACTOR = 8,     /* an old snapshot may hold this many times xid_history */
    IDS_PER_BYTE = 4,
    HISTORY_STEP = TABLE_ALIGN * IDS_PER_BYTE,
    LOCKS_PER_TENURE = 16,
    LEAST_TENURES = 1024,
    CELLS_PER_TENURE = 8, /* on average, which is room for names of 448 bytes */
};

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

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t power_of_two(uint64_t wanted, uint64_t least)
{
    while (least < wanted)
        least *= 2;
    return least;
}

static struct chunk_pool chunk_pool_sized(uint32_t slots, uint32_t shared)
{
    return (struct chunk_pool){
        .first_shared = slots, .first_kept = slots + shared, .count = slots + 2 * shared};
}

/* The next region after the first *used bytes. With no base, only the size is of use. */
static void *place_after(size_t *used, char *base, size_t size)
{
    size_t offset = *used;

    *used += table_align(size);
    return base != NULL ? base + offset : NULL;
}

static void *place(struct table *table, char *base, size_t size)
{
    return place_after(&table->size, base, size);
}

static void lay_out_cluster(struct table *table, char *base)
{
    struct cluster_view *view = &table->cluster;
    struct annex_view *annex = &table->annexes[ANNEX_CLUSTER];
    size_t slots = table->slot_count;
    size_t tenures = LEAST_TENURES + table->geometry.max_locks / LOCKS_PER_TENURE;
    size_t heads = power_of_two(tenures, 1);
    size_t size = 0;

    view->header = place_after(&size, base, CLUSTER_HEADER_SIZE);
    view->slot_news = place_after(&size, base, round_up(slots, 64) / 8);
    view->tenure_news = place_after(&size, base, round_up(tenures, 64) / 8);
    view->petitions = place_after(&size, base, slots * PETITION_SIZE);
    view->heads = place_after(&size, base, heads * sizeof *view->heads);
    view->head_mask = (uint32_t)heads - 1;
    annex->dense_size = size;

    view->bodies.count = (uint32_t)slots;
    view->bodies.base = place_after(&size, base, slots * PETITION_BODY_SIZE);
    view->tenures.count = (uint32_t)tenures;
    view->tenures.base = place_after(&size, base, tenures * TENURE_SIZE);
    view->cells.count = (uint32_t)tenures * CELLS_PER_TENURE;
    view->cells.base = place_after(&size, base, tenures * CELLS_PER_TENURE * TENURE_CELL_SIZE);
    annex->size = size;
    annex->base = base;
}

/* All but the id windows and the annexes, which table->size leaves out. */
static void lay_out(struct table *table, const struct table_header *header, char *base)
{
    const struct geometry *geometry = &header->geometry;
    uint32_t slots = FIRST_CLIENT_SLOT + geometry->max_sessions;
    uint32_t chunks = (geometry->max_locks + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
    uint64_t history = power_of_two(geometry->xid_history, HISTORY_STEP);
    struct chunk_pool *records = &table->record_pool;
    struct chunk_pool *names = &table->name_pool;

    *table = (struct table){
        .id = header->id,
        .geometry = *geometry,
        .slot_count = slots,
        .bucket_count = (uint32_t)power_of_two(geometry->max_locks / 4, LEAST_BUCKETS),
        .record_pool = chunk_pool_sized(slots, chunks),
        .name_pool = chunk_pool_sized(slots, chunks + LEAST_NAME_CHUNKS),
        .extension_size = sizeof(struct extension) + round_up(slots, 512) / 8,
        .windows = {{.capacity = history * HISTORY_FACTOR, .step = HISTORY_STEP},
                    {.capacity = history, .step = TABLE_ALIGN / sizeof(struct inner_id)}}};
    table->bucket_mask = table->bucket_count - 1;
    table->semaphore_bucket_count =
        (uint32_t)power_of_two(table->bucket_count / 16, TABLE_ALIGN / sizeof *table->buckets);
    table->annexes[ANNEX_SEMAPHORES].size = table->semaphore_bucket_count * sizeof *table->buckets;
    table->annexes[ANNEX_WAIT_NOTES].size = WAIT_NOTES_ANNEX_SIZE;
    for (enum annex annex = 0; annex < ANNEX_CLUSTER; annex++)
        table->annexes[annex].dense_size = table->annexes[annex].size;
    lay_out_cluster(table, NULL);

    table->header = place(table, base, sizeof *table->header);
    table->slots = place(table, base, slots * sizeof *table->slots);
    table->xid_cells = place(table, base, slots * sizeof *table->xid_cells);
    table->completions = place(table, base, COMPLETION_RING_SIZE * sizeof *table->completions);
    table->extensions = place(table, base, geometry->relext_slots * table->extension_size);
    records->owners = place(table, base, records->count * sizeof *records->owners);
    names->owners = place(table, base, names->count * sizeof *names->owners);
    table->buckets = place(table, base, table->bucket_count * sizeof *table->buckets);
    table->dense_size = table->size;

    table->reports = place(table, base, (size_t)slots * REPORT_SIZE);
    table->records = place(table, base, (size_t)records->count * CHUNK_SIZE);
    table->names = place(table, base, (size_t)names->count * CHUNK_SIZE);
    records->base = (char *)table->records;
    names->base = (char *)table->names;
}

size_t table_windows_size(const struct table *table)
{
    return window_size(&table->windows[WINDOW_HISTORY]) +
           window_size(&table->windows[WINDOW_INNER]);
}

static void place_windows(struct table *table, char *start)
{
    table->windows[WINDOW_HISTORY].base = start;
    table->windows[WINDOW_INNER].base = start + window_size(&table->windows[WINDOW_HISTORY]);
}

/* Of the annexes that come before end. */
static size_t annexes_size(const struct table *table, enum annex end)
{
    size_t size = 0;

    for (enum annex annex = 0; annex < end; annex++)
        size += table->annexes[annex].size;
    return size;
}

/* Of the file, for a table that has been laid out without a base. */
static size_t whole_size(const struct table *table)
{
    return table->size + table_windows_size(table) + annexes_size(table, ANNEX_COUNT);
}

/* All but the cluster's, which is the last. */
static void place_annexes(struct table *table, char *start)
{
    for (enum annex annex = 0; annex < ANNEX_CLUSTER; annex++) {
        table->annexes[annex].base = start;
        start += table->annexes[annex].size;
    }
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

/* Grows a mapping of one page, which may move. The page stays as it is on failure. */
static char *grow_page(void *page, size_t size)
{
    munlock(page, (size_t)getpagesize());
    return mremap(page, (size_t)getpagesize(), size, MREMAP_MAYMOVE);
}

/*
 * mmap, without access and never locked in memory. After mlockall(MCL_FUTURE) a new mapping counts
 * against RLIMIT_MEMLOCK at its full size, but one that has been unlocked may grow freely.
 */
static char *map_closed(void *hint, size_t size, int flags, int fd, size_t offset)
{
    void *page =
        mmap(hint, (size_t)getpagesize(), PROT_NONE, flags | MAP_NORESERVE, fd, (off_t)offset);
    char *base = page != MAP_FAILED ? grow_page(page, size) : MAP_FAILED;
    int error = errno;

    if (page != MAP_FAILED && base == MAP_FAILED)
        munmap(page, (size_t)getpagesize());
    errno = error;
    return base;
}

/*
 * Maps size bytes of the file and opens the first open_size. Unless another thread takes the room,
 * the address is one at which huge pages can be mapped whole.
 */
static char *map_file(int fd, size_t size, size_t open_size)
{
    char *room = map_closed(NULL, size + HUGE_PAGE_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *base;
    int error;

    if (room == MAP_FAILED)
        return MAP_FAILED;
    munmap(room, size + HUGE_PAGE_SIZE);
    base = map_closed(room + -(uintptr_t)room % HUGE_PAGE_SIZE, size, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        return MAP_FAILED;
    madvise(base, size, MADV_DONTDUMP); /* a core dump would fill every hole */
    if (mprotect(base, open_size, PROT_READ | PROT_WRITE) == 0)
        return base;
    error = errno;
    munmap(base, size);
    errno = error;
    return MAP_FAILED;
}

/* Maps and opens all of a table that has been laid out without a base. */
static int map_whole(struct table *table, int fd, const struct table_header *header)
{
    size_t size = whole_size(table);
    char *base = map_file(fd, size, size);

    if (base == MAP_FAILED)
        return -errno;
    lay_out(table, header, base);
    place_windows(table, base + table->size);
    place_annexes(table, base + size - annexes_size(table, ANNEX_COUNT));
    lay_out_cluster(table, base + size - table->annexes[ANNEX_CLUSTER].size);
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
    lay_out(table, &header, NULL);
    if (ftruncate(fd, (off_t)whole_size(table)) < 0)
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
    lay_out(table, header, NULL);
    return (size_t)file.st_size < table->size + table_windows_size(table) ? -EBADMSG : 0;
}

/* Makes room for the annexes, unless the file has been cut short after one came into use. */
static int lengthen(const struct table *table, int fd)
{
    const off_t used_at = offsetof(struct table_header, annexes_used);
    struct stat file;
    uint32_t used;

    if (fstat(fd, &file) < 0 || pread(fd, &used, sizeof used, used_at) != sizeof used)
        return -EIO;
    if ((size_t)file.st_size >= whole_size(table))
        return 0;
    if (used != 0)
        return -EBADMSG;
    return ftruncate(fd, (off_t)whole_size(table)) < 0 ? -errno : 0;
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
    size_t early_size = annexes_size(table, ANNEX_CLUSTER);
    /* They may lie beyond the end of the file, until a later daemon adds them. */
    char *annexes = map_closed(NULL, early_size + page, MAP_SHARED, fd,
                               table->size + table_windows_size(table));
    char *base;

    if (annexes == MAP_FAILED)
        return -errno;
    base = map_file(fd, table->size + page, table->dense_size);
    if (base == MAP_FAILED) {
        int error = -errno;

        munmap(annexes, early_size + page);
        return error;
    }
    lay_out(table, header, base);
    place_annexes(table, annexes);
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
    base = mapping->size == size ? mapping->base : grow_page(mapping->base, size);
    if (base == MAP_FAILED)
        return -errno;
    if (mapping->size != size)
        *mapping = (struct late_mapping){base, size};
    lay_out_cluster(table, base);
    return 0;
}

/* It needs no descriptor: the process keeps none of the table. */
int table_map_windows(struct table *table)
{
    char *start;

    if (table->windows[WINDOW_HISTORY].base != NULL)
        return 0;
    start = grow_page(table->window_seed, table_windows_size(table));
    if (start == MAP_FAILED)
        return -errno;
    table->window_seed = start;
    place_windows(table, start);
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
        munmap(table->window_seed, has_windows ? table_windows_size(table) : (size_t)getpagesize());
        munmap(table->annexes[0].base, annexes_size(table, ANNEX_CLUSTER));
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
