/* The keeper's side of the table: joining, tenures, the doorbell, and the checker. */
#include "shm/cluster/layout.h"
#include "tests/client/cluster/common.h"

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

TEST(a_table_has_one_keeper_and_the_next_carries_on)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *next = session_open("next");
    struct host_copy hosts[CLUSTER_HOSTS_MAX];
    struct standing standing;

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    cluster_set_hosts(keeper->table, &(struct host_copy){.name = "there"}, 1);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0));
    ck_assert_int_eq(cluster_join(&next->agent), -EBUSY);
    session_close(keeper->session);
    ck_assert(session_can_lock(s, KEY, HF_SHARE));
    WAIT_UNTIL(cluster_join(&next->agent) == 0);
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
    cluster_standing(&next->table, &standing);
    ck_assert(standing.keeper == next->id && standing.term == 1);
    ck_assert_str_eq(standing.membership.host, "here");
    ck_assert_uint_eq(cluster_hosts(&next->table, hosts), 1);
    ck_assert_str_eq(hosts[0].name, "there");
}

TEST(the_end_of_a_term_drops_tenures_and_takes_back_admissions)
{
    struct fake_keeper *keeper = host_start();
    struct actor *actor = actor_start("stopped");

    actor_request(actor, KEY, HF_SHARE, 0, HF_FOREVER);
    struct petition_copy *petition = fake_keeper_await(keeper, actor->id);
    child_stop(actor->pid);
    fake_keeper_admit(keeper, petition);
    ck_assert(!petition_answer(keeper->table, &petition->id, PETITION_BUSY, NULL));
    cluster_end_term(keeper->table);
    ck_assert_uint_eq(tenure_find(keeper->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT)), 0);
    ck_assert_int_eq(petition_state(keeper->table, &petition->id), PETITION_POSTED);
    child_kill(actor->pid);
    WAIT_UNTIL(petition_state(keeper->table, &petition->id) == PETITION_NONE);
}

TEST(the_room_of_tenures_and_their_names_is_used_again)
{
    struct fake_keeper *keeper = host_start();
    const struct table *table = keeper->table;
    static uint32_t name[CLUSTER_NAME_MAX / 4];
    struct tenure_copy copy;
    uint32_t most = 0;

    for (int round = 0; round < 2; round++) {
        uint32_t count = 0;

        for (name[0] = 1; tenure_add(table, name, sizeof name) != 0; name[0]++)
            count++;
        assert_sound(keeper->session);
        ck_assert(count > 400 && (round == 0 || count == most));
        most = count;
        for (name[0] = 1; name[0] <= count; name[0]++) {
            uint32_t tenure = tenure_find(table, name, sizeof name);

            REQUIRE(tenure_read(table, tenure, &copy) && memcmp(copy.name, name, sizeof name) == 0);
            tenure_drop(table, tenure);
            REQUIRE(!tenure_read(table, tenure, &copy));
        }
        ck_assert_uint_le(tenure_end(table), most + 2);
    }
}

static void assert_named(const hf_session *s, const char *diagnosis)
{
    const struct findings *found = &verify_as(s)->violations;

    ck_assert_msg(found->count > 0, "\"%s\" was not found", diagnosis);
    ASSERT_CONTAINS(found->texts[0], diagnosis);
}

#define DAMAGE(field, change, diagnosis)          \
    do {                                          \
        (field) ^= (change);                      \
        assert_named(keeper->session, diagnosis); \
        (field) ^= (change);                      \
    } while (0)

TEST(each_kind_of_damage_to_the_annex_is_named)
{
    struct fake_keeper *keeper = host_start();
    const struct table *table = keeper->table;
    struct tenure *tenure = tenure_at(table, fake_keeper_give(keeper, KEY_NAME_TEXT, 1));
    struct tenure_cell *cell = tenure_cell_at(table, tenure->name);
    struct actor *actor = actor_start("petitioner");
    struct key key = key_of_cluster_name(table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));

    ASSERT_OK(actor_lock(actor, KEY, HF_ACCESS_SHARE, 0));
    struct record *hold = table_record(table, bucket_head(table->buckets[key_bucket(table, key)]));
    actor_request(actor, KEY, HF_SHARE, 0, HF_FOREVER);
    uint32_t slot = fake_keeper_await(keeper, actor->id)->id.slot;
    struct petition_body *body = sparse_item(&table->cluster.bodies, slot, PETITION_BODY_SIZE);
    child_stop(actor->pid);
    assert_sound(keeper->session);

    DAMAGE(table->cluster.header->term, 1, "has no term");
    DAMAGE(table->cluster.header->keeper, 1 << 20, "never given out");
    DAMAGE(table->cluster.header->cells.free, 1 << 20, "out of range");
    DAMAGE(tenure->word, UINT64_C(2) << TENURE_OPEN_SHIFT, "a mode that it lacks");
    DAMAGE(tenure->word, UINT64_C(2) << TENURE_MODES_SHIFT, "are not reported");
    DAMAGE(tenure->version, 1, "half changed");
    DAMAGE(tenure->length, strlen(KEY_NAME_TEXT), "is free, but");
    DAMAGE(tenure->term, 2, "another term");
    DAMAGE(cell->owner, 2, "not its own");
    DAMAGE(cell->bytes[0], 1, "does not lead to it");
    DAMAGE(table->cluster.petitions[slot].word, 0x80, "no known state");
    DAMAGE(table->cluster.petitions[slot].word, 1 << 20, "has not begun");
    DAMAGE(body->lengths[0], 0x4000, "bad mode or name");
    DAMAGE(hold->robust, 1, "a cluster key");
    assert_sound(keeper->session);
}

enum {
    NO_NAMESPACE = 77,
};

static void enter_namespaces(int flags)
{
    if (unshare(flags) < 0 && unshare(CLONE_NEWUSER | flags) < 0)
        _exit(NO_NAMESPACE);
}

static void assert_child_passes(pid_t pid)
{
    int status = child_wait(pid);

    if (status == NO_NAMESPACE)
        test_skip("needs the right to make a time or mount namespace");
    ck_assert_int_eq(status, 0);
}

/* Without its offset, a process that is a day ahead would see a lapse that has not come. */
static _Noreturn void lock_a_day_ahead(void)
{
    enter_namespaces(CLONE_NEWTIME);
    file_write("/proc/self/timens_offsets", "boottime 86400 500000000\n");
    pid_t pid = child_fork();

    if (pid == 0) {
        hf_session *s = session_open("ahead");
        int64_t valid_ms;

        ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
        ASSERT_OK(hf_fence(s, KEY, NULL, &valid_ms));
        REQUIRE(valid_ms <= HOUR_MS && valid_ms > HOUR_MS - TEST_TIMEOUT_S * 1000);
        /* From here on the kernel would tell the offsets of another namespace. */
        REQUIRE(unshare(CLONE_NEWTIME) == 0);
        ASSERT_STATUS(hf_lock(session_open("between"), KEY, HF_SHARE, 0, 0), HF_STATE);
        _exit(0);
    }
    REQUIRE(session_can_lock(session_open("still outside"), KEY, HF_SHARE));
    _exit(child_wait(pid));
}

static _Noreturn void lock_without_proc(void)
{
    enter_namespaces(CLONE_NEWNS);
    hf_session *s = session_open("blind");

    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("none", "/proc", "tmpfs", 0, NULL) < 0)
        _exit(NO_NAMESPACE);
    ASSERT_STATUS(hf_lock(s, KEY, HF_SHARE, 0, 0), HF_SYSTEM);
    ASSERT_CONTAINS(hf_errmsg(s), "mount /proc");
    _exit(0);
}

TEST_LOOP(a_session_in_a_time_namespace_has_its_offset_or_a_refusal, 2)
{
    fake_keeper_give(host_start(), KEY_NAME_TEXT, ALL_MODES);
    pid_t pid = child_fork();

    if (pid == 0)
        (_i == 0 ? lock_a_day_ahead : lock_without_proc)();
    assert_child_passes(pid);
}
