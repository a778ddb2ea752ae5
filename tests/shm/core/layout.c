/*
 * Old libraries run their own code on a table, so nothing here may change within a layout version.
 * If one of these fails, undo the change, or raise TABLE_LAYOUT_VERSION and update them together.
 */
#include "shm/cluster/layout.h"
#include "common/mode.h"
#include "protocol/message.h"
#include "shm/lock/extension.h"
#include "shm/lock/nest.h"
#include "shm/lock/wait_note.h"
#include "shm/semaphore/record.h"
#include "shm/xid/horizon.h"
#include "tests/shm/inside.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(TABLE_LAYOUT_VERSION == 1, "these are the facts of version 1");

struct fact {
    const char *what;
    uint64_t is, was;
};

/* clang-format off */
#define FACT(expression, value) {#expression, (uint64_t)(expression), value}
#define SIZE(type, value) FACT(sizeof(struct type), value)
#define AT(type, field, value) FACT(offsetof(struct type, field), value)
#define OFFSET(region, value) FACT((char *)table.region - (char *)table.header, value)

static const struct fact structs[] = {
    SIZE(record, 64), AT(record, key_lo, 0), AT(record, key_hi, 8), AT(record, ticket, 16),
    AT(record, name, 24), AT(record, chain, 28), AT(record, next, 32), AT(record, prev, 36),
    AT(record, first_waiter, 40), AT(record, since_s, 44), AT(record, slot, 48),
    AT(record, overtakes, 50), AT(record, state, 52), AT(record, mode, 53), AT(record, open, 54),
    AT(record, robust, 55), AT(record, marked, 56), AT(record, held, 57), AT(record, woken, 58),
    AT(record, eager, 59), AT(record, woken_ms, 60),
    SIZE(slot, 512), AT(slot, active_id, 0), AT(slot, bucket, 8), AT(slot, suspect, 12),
    AT(slot, extension, 16), AT(slot, has_chunks, 20), AT(slot, xmin, 24), AT(slot, pins, 32),
    AT(slot, family, 48), AT(slot, counters, 56), AT(slot, wake, 192), AT(slot, asleep, 196),
    AT(slot, wait_serial, 200), AT(slot, wait_order, 208), AT(slot, wait_since_ns, 216),
    AT(slot, wait_record, 224), AT(slot, wait_bucket, 228), AT(slot, cancel_serial, 232),
    AT(slot, report_serial, 240), AT(slot, state, 256), AT(slot, pid, 260), AT(slot, uid, 264),
    AT(slot, session, 272), AT(slot, connected_s, 280), AT(slot, label, 288),
    AT(slot, moving, 352), AT(slot, ran_ms, 248), AT(slot, new_library, 360),
    AT(slot, pid_namespace, 368), AT(slot, own_pid, 376), AT(slot, reaping_overdue, 380),
    AT(slot, tie, 384), AT(slot, tied_session, 392), AT(slot, has_children, 400),
    AT(slot, label_version, 268), AT(slot, sibling_group, 408), AT(slot, next_label, 416),
    AT(table_header, features, 104), AT(table_header, annexes_used, 108),
    AT(table_header, claim_timeout_ms, 92), AT(table_header, warm_chunks, 96),
    SIZE(counters, 120), AT(counters, grants, 0), AT(counters, fast_grants, 8),
    AT(counters, timeouts, 16), AT(counters, deadlocks, 24), AT(counters, cancels, 32),
    AT(counters, extension_waits, 40), AT(counters, wait_ns, 48), AT(counters, waits, 56),
    AT(geometry, max_sessions, 0), AT(geometry, max_locks, 4), AT(geometry, relext_slots, 8),
    AT(geometry, xid_history, 12),
    AT(tunables, max_locks_per_session, 0), AT(tunables, max_overtakes, 4),
    AT(tunables, fast_path, 8), AT(tunables, long_wait_ms, 12),
    SIZE(wait_note, 392), AT(wait_note, session, 16), AT(wait_note, waited_ns, 24),
    AT(wait_note, noted_ns, 32), AT(wait_note, blocker_session, 40), AT(wait_note, blocker_pid, 48),
    AT(wait_note, time_s, 52), AT(wait_note, slot, 56), AT(wait_note, object, 58),
    AT(wait_note, outcome, 59), AT(wait_note, serial, 60), AT(wait_note, blocker_label, 64),
    AT(wait_note, pid, 128), AT(wait_note, name, 136), AT(wait_note, key_lo, 0),
    AT(wait_note, key_hi, 8),
    SIZE(wait_note_ring, 409664), AT(wait_note_ring, collected, 8),
    AT(wait_note_ring, checksums, 64), AT(wait_note_ring, notes, 8256),
    AT(window, floor, 0), AT(window, zeroed, 8), AT(window, backed, 16),
    SIZE(table_header, 14848), AT(table_header, magic, 0), AT(table_header, layout_version, 8),
    AT(table_header, required_features, 12), AT(table_header, id, 16),
    AT(table_header, geometry, 24), AT(table_header, checksum, 40), AT(table_header, tunables, 64),
    AT(table_header, retired, 80), AT(table_header, slots_used, 84), AT(table_header, marks, 88),
    AT(table_header, waits, 128), AT(table_header, doorbell, 136),
    AT(table_header, daemon_asleep, 140), AT(table_header, notices, 144),
    AT(table_header, slow_latch, 148), AT(table_header, last_session, 192),
    AT(table_header, upgrade_count, 200), AT(table_header, reaped, 208),
    AT(table_header, departed, 216), AT(table_header, xids, 384), AT(table_header, upgrades, 768),
    SIZE(xid_header, 384), AT(xid_header, next, 0), AT(xid_header, completed, 64),
    AT(xid_header, inner_count, 128), AT(xid_header, horizon, 192), AT(xid_header, windows, 256),
    AT(xid_header, reserved, 304), AT(xid_header, skipped_to, 312), AT(xid_header, jump_to, 320),
    AT(xid_header, trimmer, 328),
    SIZE(name_cell, 32), AT(name_cell, bytes, 4),
    SIZE(extension, 64), AT(extension, waiters, 64),
    SIZE(liveness_page, 32), AT(liveness_page, table_id, 8), AT(liveness_page, layout_version, 16),
    AT(liveness_page, retired, 20),
    SIZE(upgrade_note, 440), AT(upgrade_note, facts, 8),
    SIZE(inner_id, 16), AT(inner_id, aborted_at, 8),
    SIZE(semaphore_record, 64), AT(semaphore_record, key_lo, 0), AT(semaphore_record, key_hi, 8),
    AT(semaphore_record, children, 16), AT(semaphore_record, count, 16),
    AT(semaphore_record, summary, 40), AT(semaphore_record, permit, 50),
    AT(semaphore_record, last_allowed, 56), AT(semaphore_record, sibling, 60),
    AT(record, token, 16), AT(record, has_term, 56), AT(record, term, 60),
    SIZE(cluster_header, 46592), AT(cluster_header, deadline_ns, 0),
    AT(cluster_header, member_until_ns, 8), AT(cluster_header, term, 16),
    AT(cluster_header, bell, 64), AT(cluster_header, is_asleep, 68),
    AT(cluster_header, keeper, 128), AT(cluster_header, tenures, 136),
    AT(cluster_header, cells, 144), AT(cluster_header, is_changing, 152),
    AT(cluster_header, membership_changes, 160), AT(cluster_header, trouble_changes, 168),
    AT(cluster_header, host_changes, 176), AT(cluster_header, memberships, 184),
    AT(cluster_header, troubles, 456), AT(cluster_header, host_lists, 1480),
    SIZE(membership, 136), AT(membership, cluster_hash, 8), AT(membership, host_revision, 16),
    AT(membership, ttl_ms, 24), AT(membership, boot_id, 28), AT(membership, host, 68),
    SIZE(host_copy, 88), AT(host_copy, seen_ns, 8), AT(host_copy, ttl_ms, 16),
    AT(host_copy, name, 20), AT(host_list, hosts, 8), AT(allotment, free, 4),
    AT(petition, session, 8), AT(petition_body, blocker, 8), AT(petition_body, text, 72),
    AT(petition_body, since_ns, 2120), AT(petition_body, mode, 2128),
    AT(petition_body, is_try, 2129), AT(petition_body, is_holder, 2130),
    AT(petition_body, name_count, 2131), AT(petition_body, lengths, 2152),
    AT(petition_body, names, 2408), SIZE(petition_body, 9576),
    AT(tenure, version, 8), AT(tenure, base, 16), AT(tenure, key_lo, 24), AT(tenure, length, 32),
    AT(tenure, term, 36), AT(tenure, name, 40), AT(tenure, next, 44),
    AT(tenure_cell, owner, 4), AT(tenure_cell, bytes, 8),
    SIZE(host_list, 22536), SIZE(petition, 16), SIZE(tenure, 64), SIZE(tenure_cell, 64),
};

static const struct fact constants[] = {
    FACT(TABLE_MAGIC, 0x74736166646c6f68), FACT(LIVENESS_MAGIC, 0x6576696c74736166),
    FACT(BUCKET_OWNER, 0xffff), FACT(BUCKET_SLEEPERS, 0x10000), FACT(BUCKET_RECHECK, 0x20000),
    FACT(BUCKET_SOLO, 0x40000), FACT(BUCKET_HEAD, 0x7ffffff80000),
    FACT(BUCKET_VERSION_ONE, 0x800000000000), FACT(CHUNK_READY, 0x10000),
    FACT(CHUNK_WARM, 0x20000), FACT(CHUNK_AGED, 0x40000), FACT(WAKE_SENT, 1), FACT(WAKE_SKIPPED, 2),
    FACT(RECORD_GRANTED, 1), FACT(RECORD_FAST, 2), FACT(RECORD_CACHED, 3), FACT(RECORD_WAITING, 4),
    FACT(RECORD_CANCELED, 5), FACT(SLOT_LIVE, 1), FACT(SLOT_LEFT, 2), FACT(SLOT_DEAD, 3),
    FACT(MARK_STORE_SLOT, 1), FACT(FIRST_CLIENT_SLOT, 32), FACT(MODE_MARK, 0),
    FACT(KEY_NAME, 1), FACT(KEY_ID, 2), FACT(KEY_RELATION, 3), FACT(KEY_PAGE, 4),
    FACT(KEY_TUPLE, 5), FACT(KEY_XID, 6), FACT(KEY_KIND_SHIFT, 56),
    FACT(CELL_CANDIDATE, 1), FACT(CELL_HAS_INNER, 2), FACT(CELL_SHIFT, 2),
    FACT(OUTCOME_COMMITTED, 1), FACT(OUTCOME_ABORTED, 2), FACT(OUTCOME_ABANDONED, 3),
    FACT(LIVENESS_RUNS, 0), FACT(LIVENESS_KEEPS, 1), FACT(REPORT_SIZE, 8192),
    FACT(NOTICE_RETIRED, 1), FACT(NOTICE_UPGRADE_NOTE, 2), FACT(NOTICE_LONG_WAIT, 4),
    FACT(NOTICE_RESERVE_XIDS, 8), FACT(NOTICE_MARKS_CLEARED, 16), FACT(NOTICE_SLOW_LATCH, 32),
    FACT(TIE_SLOT, 0xffff), FACT(TIE_DETACHED, 0x10000), FACT(TIE_SESSION_SHIFT, 17),
    FACT(XID_FROZEN, 0x8000000000000000), FACT(COMPLETION_RING_SIZE, 16384),
    FACT(FEATURE_CLUSTER, 8), FACT(KEY_CLUSTER_FLAG, 0x100000000), FACT(WAIT_FOR_HOST, 0xffffffff),
    FACT(PETITION_POSTED, 1), FACT(PETITION_ADMITTED, 2), FACT(PETITION_BUSY, 3),
    FACT(PETITION_DEADLOCK, 4), FACT(PETITION_FULL, 5), FACT(PETITION_STATE_BITS, 8),
    FACT(PETITION_BODY_SIZE, 12288), FACT(TENURE_COUNTER, 0xffffff), FACT(TENURE_MODES_SHIFT, 32),
    FACT(TENURE_OPEN_SHIFT, 40), FACT(TENURE_WATCHED, 0x1000000000000),
    FACT(TENURE_WORN, 0x800000), FACT(CLUSTER_NAME_MAX, 1024), FACT(NEST_DEPTH_MAX, 32),
    FACT(FEATURE_NESTING, 1), FACT(FEATURE_SEMAPHORES, 2), FACT(FEATURE_WAIT_NOTES, 4),
    FACT(ANNEX_SEMAPHORES, 0), FACT(ANNEX_WAIT_NOTES, 1), FACT(ANNEX_CLUSTER, 2),
    FACT(MODE_PERMIT, 9), FACT(MODE_REQUEST, 10), FACT(PERMIT_BITS, 16),
    FACT(NOTICE_WAIT_NOTES, 64), FACT(WAIT_FOR_LOCK, 0), FACT(WAIT_FOR_EXTENSION, 1),
    FACT(WAIT_FOR_SEMAPHORE, 2), FACT(WAIT_GOES_ON, 0), FACT(WAIT_GRANTED, 1),
    FACT(WAIT_TIMED_OUT, 2), FACT(WAIT_CANCELED, 3), FACT(WAIT_DEADLOCKED, 4),
};

_Static_assert(PROTOCOL_VERSION == 1, "these are the facts of version 1");

static const struct fact messages[] = {
    SIZE(message_head, 48), AT(message_head, magic, 0), AT(message_head, version, 4),
    AT(message_head, type, 6), AT(message_head, status, 8), AT(message_head, layout, 12),
    AT(message_head, table, 16), AT(message_head, session, 24), AT(message_head, value, 32),
    AT(message_head, text_length, 40), AT(message, text, 48),
    FACT(PROTOCOL_MAGIC, 0x50464448), FACT(MESSAGE_TEXT_MAX, 32768), FACT(MESSAGE_HELLO, 1),
    FACT(MESSAGE_KEEP, 2), FACT(MESSAGE_ADVANCE, 3), FACT(MESSAGE_QUERY, 4), FACT(MESSAGE_ROWS, 5),
    FACT(MESSAGE_RESULT, 6), FACT(MESSAGE_LEFT, 7),
    FACT(HELLO_RELEASE_0_2, 1), FACT(HELLO_SIBLING, 2), FACT(HELLO_NESTED, 4),
    FACT(HELLO_DETACHED, 8), FACT(WELCOME_RELEASE_0_2, 0x100000000),
    FACT(WELCOME_SIBLING, 0x200000000), FACT(WELCOME_KEEP_SOCKET, 0x400000000),
    SIZE(hello_details, 24), AT(hello_details, sibling_group, 0),
    AT(hello_details, parent_table, 8), AT(hello_details, parent_session, 16),
};
/* clang-format on */

static void assert_facts(const struct fact *facts, size_t count)
{
    const char *changes = "";

    for (const struct fact *fact = facts; fact < facts + count; fact++)
        if (fact->is != fact->was)
            changes = scratch_printf("%s\n%s is %ju", changes, fact->what, (uintmax_t)fact->is);
    if (changes[0] != '\0')
        FAIL("the layout has changed:%s", changes);
}

TEST(structs_and_constants_are_those_of_the_layout_version)
{
    assert_facts(structs, COUNT_OF(structs));
    assert_facts(constants, COUNT_OF(constants));
}

TEST(messages_are_those_of_the_protocol_version)
{
    assert_facts(messages, COUNT_OF(messages));
}

/* A handle goes from one program to another, whose library may be of another release. */
TEST(a_handle_is_the_tables_id_and_the_sessions)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("parent");

    ck_assert_str_eq(hf_session_handle(s),
                     scratch_printf("%016" PRIx64 ".%" PRIu64, s->table.id, hf_session_id(s)));
}

TEST(regions_and_hashes_are_those_of_the_layout_version)
{
    static const char long_name[NAME_MAX_BYTES];
    const struct geometry geometry = {
        .max_sessions = 1000, .max_locks = 100000, .relext_slots = 1000, .xid_history = 1000000};
    int fd = open(scratch_path("table"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct key tuple = key_in_block(KEY_TUPLE, 1, 2, 3, 4);
    struct table table;
    struct stat file;

    REQUIRE(table_create(&table, fd, &geometry, 1, 2) == 0 && fstat(fd, &file) == 0);
    table.id = 0x0123456789abcdef;
    const struct fact facts[] = {
        FACT(file.st_size, 80871424),
        OFFSET(slots, 65536),
        OFFSET(xid_cells, 655360),
        OFFSET(completions, 720896),
        OFFSET(extensions, 851968),
        OFFSET(record_pool.owners, 1114112),
        OFFSET(name_pool.owners, 1179648),
        OFFSET(buckets, 1245184),
        OFFSET(reports, 1507328),
        OFFSET(records, 9961472),
        OFFSET(names, 27000832),
        OFFSET(windows[0].base, 44171264),
        OFFSET(windows[1].base, 46268416),
        OFFSET(annexes[0].base, 63045632),
        OFFSET(annexes[1].base, 63111168),
        OFFSET(cluster.header, 63569920),
        OFFSET(cluster.slot_news, 63635456),
        OFFSET(cluster.tenure_news, 63700992),
        OFFSET(cluster.petitions, 63766528),
        OFFSET(cluster.heads, 63832064),
        OFFSET(cluster.bodies.base, 63897600),
        OFFSET(cluster.tenures.base, 76611584),
        OFFSET(cluster.cells.base, 77135872),
        FACT(table.cluster.head_mask, 8191),
        FACT(table.cluster.tenures.count, 7274),
        FACT(table.cluster.cells.count, 58192),
        FACT(table.semaphore_bucket_count, 8192),
        FACT(table.extension_size, 256),
        FACT(table.record_pool.first_kept, 2595),
        FACT(table.name_pool.first_kept, 2611),
        FACT(tuple.lo, 0x200000003),
        FACT(tuple.hi, 0x500000400000001),
        FACT(key_hash(table.id, tuple), 0x5bf97ad0f47b6ece),
        FACT(key_bucket(&table, tuple), 23538),
        FACT(semaphore_bucket_of(&table, tuple), 39922),
        FACT(extension_of_key(&table, tuple), 359),
        FACT(key_of_name(&table, "holdfast", 8).lo, 0x4e95e4b731fa8466),
        FACT(key_of_name(&table, long_name, sizeof long_name).lo, 0x22ce630f38bf6769),
    };
    assert_facts(facts, COUNT_OF(facts));
    table_detach(&table);
    close(fd);
}
