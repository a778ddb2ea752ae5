/* The checker names each kind of damage, in a table that it found sound a moment before. */
#include "shm/core/chunk.h"
#include "shm/lock/extension.h"
#include "shm/lock/latch.h"
#include "shm/xid/horizon.h"
#include "tests/shm/inside.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPARE_SLOT (FIRST_CLIENT_SLOT + 7)

/* A list of two holders and one of two waiters, a fast hold, a name, and a record that is free. */
struct scene {
    hf_session *observer;
    const struct table *table;
    struct slot *slot; /* the first holder's */
    uint32_t holder, second_holder, waiter, second_waiter, fast, named, unused;
    uint32_t shared_bucket, named_bucket;
};

static struct scene scene_new(void)
{
    hf_session *a = session_open("a"), *b = session_open("b");
    hf_session *c = session_open("c"), *d = session_open("d");
    hf_key name = hf_name("a name that is long enough for two cells");
    uint32_t bucket = (bucket_of(a, name) + 1) % a->table.bucket_count;
    hf_key key = hf_id(id_in_bucket(a, bucket, 0));
    uint32_t relation = 0;
    hf_xid xid;

    while (bucket_of(a, hf_relation(1, relation)) == bucket_of(a, name) ||
           bucket_of(a, hf_relation(1, relation)) == bucket)
        relation++;
    ASSERT_OK(hf_lock(a, name, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(a, hf_relation(1, relation), HF_ACCESS_SHARE, 0, 0));
    ASSERT_OK(hf_lock(a, key, HF_ROW_SHARE, 0, 0));
    ASSERT_OK(hf_lock(b, key, HF_ROW_SHARE, 0, 0));
    request_queue(c, key, HF_EXCLUSIVE);
    request_queue(d, key, HF_EXCLUSIVE);
    ASSERT_OK(hf_begin(b));
    ASSERT_OK(hf_xid_assign(b, &xid));
    ASSERT_OK(hf_abort(b));
    return (struct scene){.observer = session_open("observer"),
                          .table = &a->table,
                          .slot = a->agent.slot,
                          .holder = record_index(a, key, HF_ROW_SHARE),
                          .second_holder = record_index(b, key, HF_ROW_SHARE),
                          .waiter = record_index(c, key, HF_EXCLUSIVE),
                          .second_waiter = record_index(d, key, HF_EXCLUSIVE),
                          .fast = record_index(a, hf_relation(1, relation), HF_ACCESS_SHARE),
                          .named = record_index(a, name, HF_EXCLUSIVE),
                          .unused = (a->agent.index + 1) * CHUNK_RECORDS - 1,
                          .shared_bucket = bucket,
                          .named_bucket = bucket_of(a, name)};
}

#define RECORD(name) (s->table->records[s->name])
#define WORD(name) (s->table->buckets[s->name])
#define XIDS (s->table->header->xids)

/* What the checker must say, and the damage. */
#define DAMAGES(X)                                                                                 \
    X("next link leads nowhere", RECORD(second_holder).next = UINT32_MAX)                          \
    X("list has no end", RECORD(second_holder).next = s->holder)                                   \
    X("chain leads nowhere", RECORD(named).chain = 1)                                              \
    X("chain has no end", RECORD(holder).chain = s->waiter)                                        \
    X("prev link is wrong", RECORD(second_holder).prev = s->named)                                 \
    X("last record", RECORD(holder).prev = s->holder)                                              \
    X("first waiter is not in its list", RECORD(holder).first_waiter = s->waiter)                  \
    X("wrong side", RECORD(waiter).first_waiter = s->second_waiter)                                \
    X("closed list", RECORD(fast).open = 0)                                                        \
    X("open beside a conflicting waiter", RECORD(holder).open = 1)                                 \
    X("solo bit is wrong", WORD(shared_bucket) |= BUCKET_SOLO)                                     \
    X("solo bit is wrong", WORD(named_bucket) &= ~BUCKET_SOLO)                                     \
    X("head leads nowhere", WORD(named_bucket) |= BUCKET_HEAD)                                     \
    X("owner of its latch", WORD(shared_bucket) |= SPARE_SLOT)                                     \
    X("flags contradict", WORD(shared_bucket) |= BUCKET_RECHECK)                                   \
    X("not linked", WORD(named_bucket) = 0)                                                        \
    X("another bucket", RECORD(fast).key_hi = key_make(KEY_ID, 0, 0).hi;                           \
      RECORD(fast).key_lo = id_in_bucket(s->observer, s->named_bucket, 0))                         \
    X("no known kind", RECORD(fast).key_hi = 0)                                                    \
    X("no known mode", RECORD(fast).mode = 9)                                                      \
    X("another key or mode", RECORD(second_holder).mode = HF_ACCESS_SHARE)                         \
    X("second list", RECORD(waiter).mode = HF_ROW_SHARE)                                           \
    X("ticket is out of order", RECORD(second_waiter).ticket = RECORD(waiter).ticket - 1)          \
    X("both held", RECORD(waiter).state = RECORD_GRANTED;                                          \
      RECORD(waiter).first_waiter = s->second_waiter)                                              \
    X("nothing is in its way", RECORD(holder).mode = RECORD(second_holder).mode = HF_ACCESS_SHARE) \
    X("knows nothing of its wait", s->table->slots[RECORD(waiter).slot].wait_record = 0)           \
    X("linked, but free", RECORD(second_holder).state = RECORD_FREE)                               \
    X("does not own its chunk", RECORD(holder).slot = RECORD(waiter).slot)                         \
    X("mark in the state of a lock", RECORD(fast).mode = 0)                                        \
    X("free, but has links", RECORD(unused).next = s->holder)                                      \
    X("wrong slot", RECORD(unused).slot = 0)                                                       \
    X("match its hash", s->table->names[RECORD(named).name].bytes[3] ^= 1)                         \
    X("name lies outside", s->table->names[RECORD(named).name].next = 0)                           \
    X("chunk of records 39: it belongs to no session",                                             \
      s->table->record_pool.owners[SPARE_SLOT] = SPARE_SLOT)                                       \
    X("chunk of names 39: it is reserved",                                                         \
      s->table->name_pool.owners[SPARE_SLOT] = FIRST_CLIENT_SLOT)                                  \
    X("its owner knows nothing",                                                                   \
      s->table->record_pool.owners[s->table->record_pool.first_shared] = FIRST_CLIENT_SLOT)        \
    X("wrong part of the pool",                                                                    \
      s->table->record_pool.owners[s->table->record_pool.first_kept] = FIRST_CLIENT_SLOT)          \
    X("no known state", s->table->slots[SPARE_SLOT].state = 9)                                     \
    X("free, but has an active id", s->table->slots[SPARE_SLOT].active_id = 1)                     \
    X("outside the slots in use", s->table->header->slots_used = FIRST_CLIENT_SLOT)                \
    X("active id is not that", s->slot->active_id += 1)                                            \
    X("session id was never", s->table->header->last_session = 1)                                  \
    X("note for its reaper", s->slot->bucket = UINT32_MAX)                                         \
    X("not its own", s->slot->wait_record = s->waiter)                                             \
    X("extension slot 3: its owner", extension_at(s->table, 3)->word = FIRST_CLIENT_SLOT)          \
    X("extension slot 3: its successor", extension_at(s->table, 3)->word = 0xffff0000)             \
    X("extension slot 3: a waiter", extension_at(s->table, 3)->waiters[0] = 1)                     \
    X("free, but holds back", s->table->slots[SPARE_SLOT].xmin = 1)                                \
    X("id that was never given", s->table->xid_cells[FIRST_CLIENT_SLOT] = XIDS.next << CELL_SHIFT) \
    X("running below the horizon", XIDS.horizon = XIDS.next;                                       \
      s->table->xid_cells[FIRST_CLIENT_SLOT] = (XIDS.next - 1) << CELL_SHIFT)                      \
    X("its pin", s->slot->pins[WINDOW_HISTORY] = XID_LIMIT)                                        \
    X("free slot is trimming", XIDS.trimmer = SPARE_SLOT)                                          \
    X("outside the reserved range", XIDS.reserved = 1)                                             \
    X("horizon is ahead", XIDS.horizon = XIDS.next + 1)                                            \
    X("dropped ids above", XIDS.windows[WINDOW_HISTORY].floor = XIDS.horizon + 1)                  \
    X("log of inner ids", XIDS.inner_count = 1)                                                    \
    X("emptied above its floor", XIDS.windows[WINDOW_INNER].zeroed = 1)                            \
    X("backed range", XIDS.windows[WINDOW_HISTORY].backed += 1)                                    \
    X("header: its checksum", s->table->header->geometry.max_locks++)                              \
    X("header: its count of slots", s->table->header->slots_used = 0)                              \
    X("header: a setting", s->table->header->tunables.fast_path = 2)

#define AS_TEXT(text, damage) text,
#define AS_STEP(text, damage) \
    if (which-- == 0) {       \
        damage;               \
    }

static const char *const diagnoses[] = {DAMAGES(AS_TEXT)};

static void do_damage(const struct scene *s, size_t which)
{
    DAMAGES(AS_STEP)
}

static bool mentions(const struct findings *findings, const char *part)
{
    for (unsigned i = 0; i < findings->count; i++)
        if (strstr(findings->texts[i], part))
            return true;
    return false;
}

/* The damage is done in a child, to a private copy of the table, so one scene serves for all. */
static void use_private_copy(const struct daemon *daemon, const struct table *table)
{
    int fd = open(scratch_printf("%s/table", daemon->dir), O_RDONLY | O_CLOEXEC);

    REQUIRE(mmap(table->header, table->size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE, fd,
                 0) != MAP_FAILED);
}

TEST(each_kind_of_damage_is_named)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    struct scene scene = scene_new();

    for (size_t which = 0; which < COUNT_OF(diagnoses); which++) {
        pid_t pid = child_fork();

        if (pid == 0) {
            use_private_copy(daemon, scene.table);
            assert_sound(scene.observer);
            do_damage(&scene, which);
            const struct findings *found = &verify_as(scene.observer)->violations;
            if (!mentions(found, diagnoses[which]))
                FAIL("expected \"%s\", got \"%s\"", diagnoses[which],
                     found->count > 0 ? found->texts[0] : "");
            _exit(0);
        }
        if (child_wait(pid) != 0)
            FAIL("damage %zu (\"%s\") was not named", which, diagnoses[which]);
    }
}

TEST(the_tool_succeeds_only_on_a_sound_table)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    struct scene scene = scene_new();
    struct program *tool = TOOL("verify", "--json");

    ck_assert_int_eq(tool->status, 0);
    ck_assert_str_eq(tool->out, "{\"ok\":true,\"records\":6,\"violations\":[],\"unchecked\":[]}\n");

    scene.table->records[scene.second_holder].prev = scene.named;
    tool = TOOL("verify");
    ck_assert_int_eq(tool->status, 1);
    ASSERT_CONTAINS(tool->out, scratch_printf("violation: bucket %u, record %u: its prev link",
                                              scene.shared_bucket, scene.second_holder));
    daemon_await_log(daemon, "the table is damaged");
    scene.table->records[scene.second_holder].prev = scene.holder;
    ck_assert_int_eq(TOOL("verify")->status, 0);

    daemon_stop(daemon);
    ck_assert_int_eq(TOOL("verify")->status, 66);
}
