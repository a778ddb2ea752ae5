#include "tests/support/scratch.h"

#include "tests/support/test.h"

#include <errno.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    ROOM_NEEDED_BYTES = 1 << 30,
    LOG_TAIL_BYTES = 4000,
};

/* Chained, so that the leak checker finds every block still reachable. */
struct block {
    struct block *next;
    max_align_t bytes[];
};

static struct block *blocks;
static char root[TEMPORARY_PATH_SIZE];
static char *directory;

void *scratch_alloc(size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);

    REQUIRE(block);
    block->next = blocks;
    blocks = block;
    return block->bytes;
}

void *scratch_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static char *keep_text(char *text, size_t length)
{
    char *kept = memcpy(scratch_alloc(length + 1), text, length);

    free(text);
    return kept;
}

char *scratch_printf(const char *format, ...)
{
    char *text;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    REQUIRE(length >= 0);
    return keep_text(text, (size_t)length);
}

const char *scratch_dir(void)
{
    return directory;
}

const char *scratch_path(const char *name)
{
    return scratch_printf("%s/%s", directory, name);
}

const char *source_path(const char *name)
{
    return scratch_printf("%s/%s", TEST_SOURCE_DIR, name);
}

const char *build_path(const char *name)
{
    return scratch_printf("%s/%s", TEST_BUILD_DIR, name);
}

static FILE *file_open(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);

    if (file == NULL)
        FAIL("cannot open %s: %s", path, strerror(errno));
    return file;
}

static void stream_copy(FILE *from, FILE *to)
{
    char piece[4096];
    size_t length;

    do {
        length = fread(piece, 1, sizeof piece, from);
    } while (fwrite(piece, 1, length, to) == sizeof piece);
}

char *file_read(const char *path)
{
    char *text;
    size_t length;
    FILE *file = file_open(path, "re");
    FILE *memory = open_memstream(&text, &length);

    REQUIRE(memory);
    stream_copy(file, memory);
    REQUIRE(fclose(memory) == 0 && fclose(file) == 0);
    return keep_text(text, length);
}

void file_write(const char *path, const char *text)
{
    FILE *file = file_open(path, "we");

    REQUIRE(fputs(text, file) >= 0);
    REQUIRE(fclose(file) == 0);
}

/* Tables belong on tmpfs, but a container's /dev/shm is often too small for the largest. */
static const char *root_parent(void)
{
    struct statvfs shm;
    bool has_room =
        statvfs("/dev/shm", &shm) == 0 && shm.f_bavail * shm.f_frsize >= ROOM_NEEDED_BYTES;

    return temporary_parent(has_room ? "/dev/shm" : "/tmp");
}

bool scratch_root_create(void)
{
    /* Searchable, for tests that change their user. */
    return temporary_create(root, root_parent(), "hf") && chmod(root, 0711) == 0;
}

static void print_log(const char *path)
{
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return;
    printf("--- %s\n", path + strlen(root) + 1);
    (void)fseek(file, -LOG_TAIL_BYTES, SEEK_END);
    stream_copy(file, stdout);
    (void)fclose(file);
}

void scratch_root_remove(void)
{
    glob_t logs;

    if (glob(scratch_printf("%s/*/*.log", root), 0, NULL, &logs) == 0) {
        for (size_t i = 0; i < logs.gl_pathc; i++)
            print_log(logs.gl_pathv[i]);
        globfree(&logs);
    }
    tree_remove(root);
}

void scratch_enter(const char *test_name)
{
    /* Short, since a socket's path has 107 bytes at most. */
    directory = scratch_printf("%s/%.20s-XXXXXX", root, test_name);
    REQUIRE(mkdtemp(directory));
}

void scratch_leave(void)
{
    tree_remove(directory);
}
