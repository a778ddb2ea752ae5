/* A table that is overwritten or cut short: a diagnosis and a new table, never a crash or a spin.
 */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HOLDERS = 3,
    KEYS = 40,
    SCATTERED_WORDS = 25,
};

struct scene {
    struct daemon *daemon;
    struct actor *actors[HOLDERS + 1];
    int fd;
    off_t size;
    uint64_t table_id;
};

static hf_status take_many(hf_session *s, struct call *call)
{
    hf_snapshot *snapshot;
    hf_xid xid;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    ASSERT_OK(hf_snapshot_take(s, &snapshot));
    for (int i = 0; i < KEYS; i++) {
        const char *own = scratch_printf("a name of several cells, %060d, %d", (int)call->value, i);

        ASSERT_OK(hf_lock(s, hf_id((uint64_t)i), HF_SHARE, 0, 0));
        ASSERT_OK(hf_lock(s, hf_name(own), HF_EXCLUSIVE, HF_ROBUST, 0));
    }
    return HF_OK;
}

static struct scene scene_new(void)
{
    struct scene scene = {.daemon = fixture_start()};

    for (int i = 0; i <= HOLDERS; i++) {
        scene.actors[i] = actor_start("actor");
        actor_send(scene.actors[i], take_many, (struct call){.value = (uint64_t)i});
        ASSERT_OK(actor_result(scene.actors[i]));
    }
    actor_request(scene.actors[HOLDERS], hf_id(0), HF_EXCLUSIVE, 0, HF_FOREVER);
    WAIT_UNTIL(strstr(TOOL("locks", "--json")->out, "false") != NULL &&
               strstr(TOOL("blockers")->out, "actor") != NULL);
    scene.fd = open(runtime_file(scene.daemon, "table"), O_RDWR | O_CLOEXEC);
    scene.size = lseek(scene.fd, 0, SEEK_END);
    scene.table_id = table_id(scene.daemon);
    REQUIRE(scene.size > 0);
    return scene;
}

/* Through a mapping, as a wild pointer would, so that inotify tells nothing. */
static void overwrite(const struct scene *scene, off_t from, uint64_t seed, bool scatter)
{
    uint64_t *words =
        mmap(NULL, (size_t)scene->size, PROT_READ | PROT_WRITE, MAP_SHARED, scene->fd, 0);
    size_t *used = scratch_alloc((size_t)scene->size);
    uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15) + 1;
    size_t count = 0;

    REQUIRE(words != MAP_FAILED);
    while ((from = lseek(scene->fd, from, SEEK_DATA)) >= 0) {
        for (off_t end = lseek(scene->fd, from, SEEK_HOLE); from < end; from += 8) {
            if (!scatter)
                words[from / 8] = random_next(&state);
            else if (words[from / 8] != 0)
                used[count++] = (size_t)from / 8;
        }
    }
    /* Half are plausible: another word of the table, or one flipped bit. */
    for (int i = 0; count > 0 && i < SCATTERED_WORDS; i++) {
        uint64_t *word = &words[used[random_next(&state) % count]];
        uint64_t value = random_next(&state);

        if (i % 4 == 0)
            value = words[used[value % count]];
        else if (i % 4 == 1)
            value = *word ^ UINT64_C(1) << value % 64;
        *word = value;
    }
    munmap(words, (size_t)scene->size);
}

static void exercise(const struct scene *scene)
{
    static const char *const commands[] = {"locks", "sessions", "blockers", "metrics", "status"};

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        ck_assert_int_lt(TOOL(commands[i])->status, 128);
    try_connect();
    for (int i = 0; i <= HOLDERS; i++)
        child_kill(scene->actors[i]->pid);
}

/* A daemon that spins cannot stop, and the harness stops it. */
static void check_service(const struct scene *scene)
{
    close(scene->fd);
    WAIT_UNTIL(try_connect() == HF_OK);
    /* Damage that nothing has stumbled on leaves the table in service, for verify to report. */
    if (table_id(scene->daemon) != scene->table_id)
        ck_assert_int_eq(TOOL("verify")->status, 0);
    else
        ck_assert_int_lt(TOOL("verify")->status, 128);
    ck_assert(!child_has_ended(scene->daemon->pid));
}

/* With the header or without, and with the daemon up or down. */
TEST_LOOP(random_bytes_over_the_table_retire_it, 4)
{
    struct scene scene = scene_new();

    if (_i >= 2)
        daemon_kill(scene.daemon);
    overwrite(&scene, _i % 2 == 0 ? 0 : TABLE_ALIGN, (uint64_t)_i, false);
    if (_i >= 2)
        daemon_launch(scene.daemon);
    ASSERT_STATUS(try_connect(), HF_UNAVAILABLE);
    ASSERT_CONTAINS(hf_errmsg(NULL), "overwritten");
    ASSERT_STATUS(actor_do(scene.actors[0], hf_check), HF_LOST);
    exercise(&scene);
    check_service(&scene);
    ck_assert_uint_ne(table_id(scene.daemon), scene.table_id);
    ck_assert(newcomer_can_lock(hf_id(0)));
    ASSERT_CONTAINS(daemon_log(scene.daemon), "the table was retired (it was overwritten");
}

/* DAMAGE_SEED=N tries other damage. */
TEST_LOOP(scattered_damage_never_crashes_or_hangs_the_daemon, 16)
{
    const char *base = getenv("DAMAGE_SEED");
    struct scene scene = scene_new();

    if (_i % 2 == 1)
        daemon_kill(scene.daemon);
    overwrite(&scene, 0, (uint64_t)_i + (base != NULL ? 16 * strtoull(base, NULL, 10) : 0), true);
    if (_i % 2 == 1)
        daemon_launch(scene.daemon);
    exercise(&scene);
    check_service(&scene);
}

static const off_t truncations[] = {0, TABLE_ALIGN, (off_t)6 * TABLE_ALIGN};

TEST_LOOP(a_truncated_table_is_retired, COUNT_OF(truncations))
{
    struct scene scene = scene_new();
    int query;

    /* So that the daemon meets the truncation with work in hand. */
    child_stop(scene.daemon->pid);
    child_kill(scene.actors[0]->pid);
    scene.actors[0] = NULL;
    query = raw_connect(scene.daemon);
    raw_send(query, message_head_for(MESSAGE_QUERY), "{\"command\":\"locks\"}");
    REQUIRE(ftruncate(scene.fd, truncations[_i]) == 0);
    child_continue(scene.daemon->pid);
    raw_result(query);
    daemon_await_log(scene.daemon, "the table was retired");
    ASSERT_STATUS(actor_do(scene.actors[1], hf_check), HF_LOST);
    for (int i = 1; i <= HOLDERS; i++)
        child_kill(scene.actors[i]->pid);
    check_service(&scene);
}
