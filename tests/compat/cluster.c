/* Cluster keys meet the daemon and the library of release 0.1. */
#include "shm/lock/bucket.h"
#include "tests/client/cluster/common.h"
#include "tests/compat/release.h"

#include <dlfcn.h>
#include <errno.h>

TEST(the_old_daemon_has_no_cluster_keys_and_its_live_table_gets_them)
{
    struct daemon *daemon = daemon_new();

    daemon_launch_release(daemon);
    hf_session *s = session_open("new");
    ASSERT_STATUS(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER), HF_VERSION);
    ck_assert_int_eq(cluster_join(&s->agent), -EPROTONOSUPPORT);
    ck_assert(!cluster_is_joined(&s->table));
    daemon_stop(daemon);

    daemon_launch_current(daemon);
    ASSERT_STATUS(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER), HF_UNAVAILABLE);
    fake_keeper_serve(fake_keeper_join(HOUR_MS));
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}

static void *load_old_library(void)
{
    void *library = dlopen(release_path(".libs/libholdfast.so.0"), RTLD_NOW | RTLD_DEEPBIND);

    REQUIRE(library != NULL);
    return library;
}

/* The old library walks, and changes, the very bucket in which the cluster key is held and awaited.
 */
TEST(an_old_library_shares_a_bucket_with_a_cluster_key)
{
    void *library = load_old_library();
    __typeof__(hf_connect) *old_connect = dlsym(library, "hf_connect");
    __typeof__(hf_lock) *old_lock = dlsym(library, "hf_lock");
    __typeof__(hf_blockers) *old_blockers = dlsym(library, "hf_blockers");
    __typeof__(hf_disconnect) *old_disconnect = dlsym(library, "hf_disconnect");
    struct fake_keeper *keeper = host_start();
    hf_session *holder = session_open("holder"), *waiter = session_open("waiter"), *old;
    struct key key = key_of_cluster_name(keeper->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));
    hf_key neighbour = hf_id(id_in_bucket(holder, key_bucket(keeper->table, key), 0));
    size_t count = 1;

    ASSERT_OK(old_connect(NULL, "old", &old));
    fake_keeper_give(keeper, KEY_NAME_TEXT, mode_bit(HF_SHARE));
    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    uint64_t token = token_of(holder, KEY);
    struct asking asking = ask(1, waiter, KEY, HF_EXCLUSIVE, HF_FOREVER);
    ASSERT_OK(old_blockers(old, waiter->id, NULL, 0, &count));
    ck_assert_uint_eq(count, 0);
    fake_keeper_admit(keeper, fake_keeper_await(keeper, waiter->id));
    await_queued(waiter);
    ASSERT_OK(old_blockers(old, waiter->id, NULL, 0, &count));
    ck_assert_uint_eq(count, 1);

    ASSERT_STATUS(old_lock(old, KEY, HF_SHARE, 0, 0), HF_INVALID);
    ASSERT_OK(old_lock(old, hf_name(KEY_NAME_TEXT), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(old_lock(old, neighbour, HF_EXCLUSIVE, 0, 0));
    old_disconnect(old);
    ck_assert_uint_eq(token_of(holder, KEY), token);
    ASSERT_OK(hf_unlock(holder, KEY, HF_SHARE, 0));
    ASSERT_OK(answer_to(asking));
    ck_assert_uint_gt(token_of(waiter, KEY), token);
}

static hf_status keep_latch(hf_session *s, struct call *call)
{
    struct latch latch;

    return bucket_enter_by(&latch, &s->agent, (uint32_t)call->value, NO_DEADLINE) ? HF_OK : HF_LOST;
}

/* With the daemon and the waiter stopped, nobody else can take the dead process's latch over. */
TEST(an_old_library_hands_a_cluster_key_on_when_it_repairs_a_bucket)
{
    void *library = load_old_library();
    __typeof__(hf_connect) *old_connect = dlsym(library, "hf_connect");
    __typeof__(hf_lock) *old_lock = dlsym(library, "hf_lock");
    __typeof__(hf_disconnect) *old_disconnect = dlsym(library, "hf_disconnect");
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    struct actor *waiter = actor_start("waiter"), *latcher = actor_start("latcher");
    struct fake_keeper *keeper = fake_keeper_join(HOUR_MS);
    hf_session *reader = session_open("reader"), *writer = session_open("writer"), *old;
    struct key key = key_of_cluster_name(keeper->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));
    uint32_t bucket = key_bucket(keeper->table, key);
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);

    ASSERT_OK(old_connect(NULL, "old", &old));
    ASSERT_OK(hf_lock(reader, KEY, HF_ACCESS_SHARE, 0, 0));
    ASSERT_OK(hf_lock(writer, KEY, HF_EXCLUSIVE, 0, 0));
    uint64_t token = token_of(reader, KEY);
    actor_queue(waiter, KEY, HF_EXCLUSIVE);
    actor_send(latcher, keep_latch, (struct call){.value = bucket});
    ASSERT_OK(actor_result(latcher));
    child_stop(waiter->pid);
    ASSERT_OK(hf_unlock(writer, KEY, HF_EXCLUSIVE, 0));
    child_stop(daemon->pid);
    child_kill(latcher->pid);
    ASSERT_OK(old_lock(old, hf_id(id_in_bucket(reader, bucket, 0)), HF_EXCLUSIVE, 0, HF_FOREVER));
    uint32_t request = GET(keeper->table->slots[slot_find(keeper->table, waiter->id)].wait_record);
    uint8_t state = GET(table_record(keeper->table, request)->state);
    child_continue(daemon->pid);
    ck_assert_uint_eq(state, RECORD_GRANTED);

    struct key_use use = use_of(keeper, tenure);
    ck_assert(use.held == mode_bit(HF_ACCESS_SHARE) && use.awaited == mode_bit(HF_EXCLUSIVE));
    child_continue(waiter->pid);
    ASSERT_OK(actor_result(waiter));
    ck_assert_uint_eq(use_of(keeper, tenure).held, use.held | use.awaited);
    ck_assert_uint_eq(token_of(reader, KEY), token);
    old_disconnect(old);
}
