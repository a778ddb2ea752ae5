/* What a report leaves out, and the limits of one that is read. */
#include "cluster/deadlock/encoding.h"
#include "cluster/deadlock/prune.h"
#include "common/mode.h"
#include "tests/support/harness.h"

static uint32_t add_session(struct report *report)
{
    ARRAY_ADD(report->sessions, &report->failed,
              (struct report_session){.party.session = report->sessions.count + 1,
                                      .parent = WAITGRAPH_NONE});
    return report->sessions.count - 1;
}

static void add_hold(struct report *report, uint32_t session)
{
    ARRAY_ADD(report->holds, &report->failed,
              (struct report_hold){.session = session, .mode = MODE_SHARE});
}

static void add_request(struct report *report, uint32_t session, int64_t since_us)
{
    ARRAY_ADD(
        report->requests, &report->failed,
        (struct report_request){.since_us = since_us, .session = session, .mode = MODE_EXCLUSIVE});
}

static void end_queue(struct report *report, enum queue_kind kind, const char *name)
{
    report_end_queue(
        report,
        (struct report_queue){
            .kind = kind,
            .key = key_make(KEY_NAME, 0, (kind == QUEUE_CLUSTER ? KEY_CLUSTER_FLAG : 0) | 1),
            .name = (unsigned char *)name,
            .name_length = 1});
}

/* Some holders of a recalled key, and a crowd, wait for a lock of a petitioner. */
static struct report crowded(uint32_t holders, uint32_t crowd)
{
    struct report report = {0};

    add_request(&report, add_session(&report), 1);
    end_queue(&report, QUEUE_CLUSTER, "p");
    for (uint32_t i = 0; i < holders; i++)
        add_hold(&report, add_session(&report));
    end_queue(&report, QUEUE_CLUSTER, "r");
    for (uint32_t i = 0; i < crowd; i++)
        add_request(&report, add_session(&report), 0);
    for (uint32_t i = 1; i <= holders; i++)
        add_request(&report, i, 0);
    add_hold(&report, 0);
    end_queue(&report, QUEUE_LOCK, "l");
    return report;
}

static void check_pruned(struct report whole, bool is_whole, uint32_t sessions)
{
    struct report pruned = {0};
    struct report read = {0};
    char *text;
    char *again;

    ck_assert_int_eq(report_prune(&whole, REPORT_SESSIONS_MAX, &pruned), is_whole);
    ck_assert_uint_eq(pruned.sessions.count, sessions);
    text = report_encode(&pruned);
    ck_assert_int_eq(report_decode(&read, text, strlen(text)), DECODE_OK);
    again = report_encode(&read);
    REQUIRE(strcmp(text, again) == 0);
    free(text);
    free(again);
    report_clear(&whole);
    report_clear(&pruned);
    report_clear(&read);
}

TEST(waits_that_no_other_host_can_wait_for_are_not_reported)
{
    check_pruned(crowded(0, 60000), true, 0);
}

TEST(one_waiter_stands_for_a_crowd)
{
    check_pruned(crowded(1, 60000), true, 3);
}

TEST(a_report_is_cut_at_its_limit)
{
    check_pruned(crowded(REPORT_SESSIONS_MAX - 1, 0), true, REPORT_SESSIONS_MAX);
    check_pruned(crowded(REPORT_SESSIONS_MAX, 0), false, REPORT_SESSIONS_MAX);
}

static enum decode_result decode(const char *text)
{
    struct report report = {0};
    enum decode_result result = report_decode(&report, text, strlen(text));

    REQUIRE(result == DECODE_OK || report.sessions.count == 0);
    report_clear(&report);
    return result;
}

#define REPORT(sessions, queues)                                                                   \
    "{\"version\":1,\"question\":0,\"answers\":[],\"sessions\":[" sessions "],\"queues\":[" queues \
    "]}"
#define SESSION "[1,9,0,\"\"]"
/* On the key hf_id(0, 7). */
#define QUEUE(kind, requests, holds) "[" #kind ",ID,7,0,\"\",[" requests "],[" holds "]]"

static enum decode_result decode_with_key(const char *text)
{
    const char *place = strstr(text, "ID");

    if (place == NULL)
        return decode(text);
    return decode(scratch_printf("%.*s%lld%s", (int)(place - text), text,
                                 (long long)key_make(KEY_ID, 7, 0).hi, place + 2));
}

TEST(a_report_that_makes_no_sense_is_refused)
{
    static const char *const refused[] = {
        "",
        "null",
        "[]",
        "{\"version\":1}",
        "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
        REPORT("[1,9,1,\"\"]", ""), /* its own parent */
        REPORT("[1,9,2,\"\"]", ""),
        REPORT("[1,9,0]", ""),
        REPORT("[1,-9,0,\"\"]", ""),
        REPORT("[1,9,0,\"0123456789012345678901234567890123456789012345678901234567890123\"]", ""),
        REPORT(SESSION, QUEUE(3, "", "")),
        REPORT(SESSION, QUEUE(1, "", "")), /* not a cluster key */
        REPORT(SESSION, QUEUE(0, "[1,1,0,7,0,0,0]", "")),
        REPORT(SESSION, QUEUE(0, "[0,1,0,9,0,0,0]", "")),
        REPORT(SESSION, QUEUE(0, "[0,1,0,7,0,0,0],[0,3,0,7,0,0,0]", "")),
        REPORT(SESSION, QUEUE(0, "", "[1,0,7,0,0]")),
        REPORT(SESSION, QUEUE(0, "", "[0,0,0,0,0]")),
        REPORT(SESSION, QUEUE(2, "[0,1,0,0,2,3,0]", "")),
        REPORT(SESSION, QUEUE(2, "", "[0,0,0,0,2],[0,0,0,1,1]")),
        REPORT(SESSION, QUEUE(2, "", "[0,0,0,4294967295,2]")),
    };

    ck_assert_int_eq(decode_with_key(REPORT(SESSION, QUEUE(0, "[0,1,0,7,0,0,0]", "[0,0,7,0,0,1]"))),
                     DECODE_OK);
    ck_assert_int_eq(decode_with_key(REPORT(SESSION, QUEUE(2, "[0,1,0,0,3,3,0]", "[0,0,0,0,2]"))),
                     DECODE_OK);
    ck_assert_int_eq(decode("{\"version\":2}"), DECODE_OTHER_VERSION);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert_msg(decode_with_key(refused[i]) == DECODE_MALFORMED, "%s", refused[i]);
}

TEST(a_report_over_a_limit_is_refused)
{
    struct report report = crowded(REPORT_SESSIONS_MAX, 0);
    char *text = report_encode(&report);

    ck_assert_int_eq(decode(text), DECODE_MALFORMED);
    ck_assert_int_eq(decode(scratch_printf("%*s", REPORT_BYTES_MAX, REPORT("", ""))), DECODE_OK);
    ck_assert_int_eq(decode(scratch_printf("%*s", REPORT_BYTES_MAX + 1, REPORT("", ""))),
                     DECODE_MALFORMED);
    free(text);
    report_clear(&report);
}
