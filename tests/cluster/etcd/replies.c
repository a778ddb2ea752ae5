/* Replies that are errors, malformed or too large. None may pass as success. */
#include "cluster/etcd/answer.h"
#include "cluster/etcd/http.h"
#include "tests/cluster/etcd/fuzz.h"
#include "tests/cluster/etcd/mock.h"

#include <glob.h>
#include <stdlib.h>

#define RANGE(members) \
    "{" HEADER ",'succeeded':true,'responses':[{'response_range':{" members "}}]}"
#define KV(key) "{'key':'" key "','create_revision':'2','mod_revision':'2'}"
#define ONE_KEY(kv) RANGE("'count':'1','kvs':[" kv "]")
#define EVENTS(events) "{'result':{" HEADER ",'events':[" events "]}}\n"

static struct record *get(struct etcd_client *client)
{
    struct etcd_txn *txn = etcd_txn_new();

    etcd_txn_get(txn, etcd_text("k"), ETCD_PREFIX, 0);
    return commit(client, txn);
}

static char *repeated(const char *piece, size_t count)
{
    size_t length = strlen(piece);
    char *text = scratch_alloc(length * count + 1);

    for (size_t i = 0; i < length * count; i++)
        text[i] = piece[i % length];
    return text;
}

TEST(a_malformed_reply_is_unknown)
{
    static const char *const bodies[] = {
        "",
        "<html>\x1b[2J",
        "[]",
        "null",
        "{}",
        "{" HEADER "}",
        "{" HEADER ",'succeeded':true}",
        "{" HEADER ",'succeeded':'true','responses':[{'response_range':{}}]}",
        "{" HEADER ",'succeeded':true,'responses':[{'response_range':{}},{'response_range':{}}]}",
        "{" HEADER ",'succeeded':true,'responses':[null]}",
        "{" HEADER ",'succeeded':true,'responses':[{'response_range':{}}]",
        "{'header':{'cluster_id':'1'},'succeeded':true,'responses':[{'response_range':{}}]}",
        "{'header':{'revision':'1'},'succeeded':true,'responses':[{'response_range':{}}]}",
        PUT_DONE,
        RANGE("") "{}",
        RANGE("'count':'1'"),
        RANGE("'count':'-0'"),
        RANGE("'count':0"),
        RANGE("'count':'18446744073709551616','more':true"),
        RANGE("'kvs':{}"),
        RANGE("'x':[[[[[[[[[[[[[[]]]]]]]]]]]]]]"),
        ONE_KEY("1"),
        ONE_KEY(KV("")),
        ONE_KEY(KV("aw")),
        ONE_KEY(KV("a!==")),
        ONE_KEY(KV("a===")),
        ONE_KEY(KV("aw=a")),
        ONE_KEY(KV("    aw==")),
        ONE_KEY("{'key':'aw==','mod_revision':'2'}"),
        ONE_KEY("{'key':'aw==','create_revision':'3','mod_revision':'2'}"),
        ONE_KEY("{'key':'aw==','create_revision':'2','mod_revision':'10'}"),
    };
    struct mock *mock = MOCK(mock_reply(200, ONE_KEY(KV("aw==")) "\n"));
    struct etcd_client *client = client_open(mock->url, NULL);

    ck_assert_str_eq(get(client)->text, "[1] k= ");
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        mock->replies = ARGS(mock_reply(200, bodies[i]));
        struct record *record = get(client);
        if (record->reply.outcome == ETCD_DONE)
            FAIL("this passed: %s", bodies[i]);
        ASSERT_FAILED(record, ETCD_UNKNOWN, ETCD_BAD_REPLY, "check that the endpoint");
    }
}

TEST(an_error_is_refused_only_if_that_is_certain)
{
    static const struct {
        int status;
        const char *body;
        enum etcd_outcome outcome;
        enum etcd_failure failure;
        const char *part;
    } cases[] = {
        {503, "{'error':'x','message':'etcdserver: request timed out','code':14}", ETCD_UNKNOWN,
         ETCD_UNREACHABLE, "request timed out); check with etcdctl"},
        {500, "{'message':'\\u001b[2J\\n','code':2}", ETCD_UNKNOWN, ETCD_UNREACHABLE, "\\x1b"},
        {200, "{'message':'too many requests','code':8}", ETCD_UNKNOWN, ETCD_OVERLOADED, "load"},
        {400, "{'message':'too many operations','code':3}", ETCD_REFUSED, ETCD_MISCONFIGURED,
         "--max-txn-ops"},
        {400, "{'message':'compacted','code':11}", ETCD_REFUSED, ETCD_COMPACTED, "retention"},
        {404, "{'message':'Not Found','code':5}", ETCD_REFUSED, ETCD_MISCONFIGURED, "gateway"},
        {502, "Bad\r\nGateway\n", ETCD_UNKNOWN, ETCD_UNREACHABLE, "status 502"},
        {302, "", ETCD_UNKNOWN, ETCD_MISCONFIGURED, "client URL"},
        {500, PUT_DONE, ETCD_UNKNOWN, ETCD_UNREACHABLE, "status 500"},
    };
    struct mock *mock = MOCK("SSH-2.0-OpenSSH\r\n");
    struct etcd_client *client = client_open(mock->url, NULL);

    ASSERT_FAILED(put(client, "k", "v"), ETCD_UNKNOWN, ETCD_MISCONFIGURED, "client URLs");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mock->replies = ARGS(mock_reply(cases[i].status, cases[i].body));
        ASSERT_FAILED(put(client, "k", "v"), cases[i].outcome, cases[i].failure, cases[i].part);
    }
}

TEST(a_reply_may_reach_its_limits_but_not_pass_them)
{
    const char *longest =
        scratch_printf("%*s" PUT_DONE, (int)(ETCD_REPLY_BYTES_MAX - strlen(PUT_DONE)), "");
    struct mock *mock = MOCK(
        mock_reply(200, longest), mock_reply(200, scratch_printf(" %s", longest)),
        mock_reply(200, repeated("{", ANSWER_OBJECTS_MAX + 1)),
        mock_reply(200, repeated(",", ANSWER_VALUES_MAX + 1)),
        scratch_printf("HTTP/1.1 200 OK\r\n%s", repeated("A: b\r\n", HTTP_HEADER_BYTES_MAX / 6)),
        mock_stream(scratch_printf(WATCH_CREATED " %s", longest)));
    struct etcd_client *client = client_open(mock->url, NULL);

    ASSERT_DONE(put(client, "k", "v"));
    for (int i = 0; i < 4; i++)
        ASSERT_FAILED(put(client, "k", "v"), ETCD_UNKNOWN, ETCD_OVERSIZED, "too large");
    ASSERT_FAILED(ended(watch_start(client, "k", 1, NULL)), ETCD_UNKNOWN, ETCD_OVERSIZED,
                  "too large");
}

TEST(a_listing_asks_for_less_after_an_oversized_page)
{
    struct mock *mock = MOCK(mock_reply(200, repeated("{", ANSWER_OBJECTS_MAX + 1)),
                             mock_reply(200, ONE_KEY(KV("aw=="))));
    struct record *listing = ended(list_start(client_open(mock->url, NULL), "k"));

    ASSERT_DONE(listing);
    ck_assert_str_eq(listing->text, "k= ");
    ASSERT_CONTAINS(mock->last_request, "\"limit\":\"2048\"");
}

TEST(a_listing_that_does_not_advance_or_strays_fails)
{
    static const char *const pages[] = {
        RANGE("'count':'5','more':true"),
        RANGE("'count':'5','more':true,'kvs':[" KV("aw==") "]"),
        ONE_KEY(KV("eg==")),
    };

    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        struct mock *mock = MOCK(mock_reply(200, pages[i]));

        ASSERT_FAILED(ended(list_start(client_open(mock->url, NULL), "k")), ETCD_REFUSED,
                      ETCD_BAD_REPLY, "malformed list");
    }
}

TEST(a_watch_breaks_at_the_first_line_that_is_wrong)
{
    static const struct {
        const char *line;
        enum etcd_failure failure;
    } cases[] = {
        {"{'error':{'grpc_code':14,'message':'etcdserver: no leader'}}\n", ETCD_UNREACHABLE},
        {"{'error':{'code':14,'message':'etcdserver: no leader'}}\n", ETCD_UNREACHABLE},
        {"{'result':{'header':{'cluster_id':'1'}}}\n", ETCD_OTHER_CLUSTER},
        {"{}\n", ETCD_BAD_REPLY},
        {EVENTS("{}"), ETCD_BAD_REPLY},
        {EVENTS("{'kv':" KV("aw==") "}"), ETCD_BAD_REPLY},
        {EVENTS("{'type':'DELETE','kv':{'key':'eg==','mod_revision':'3'}}"), ETCD_BAD_REPLY},
        {EVENTS("{'type':'GONE','kv':{'key':'aw==','mod_revision':'3'}}"), ETCD_BAD_REPLY},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mock *mock = MOCK(mock_stream(
            scratch_printf(WATCH_CREATED EVENTS("{'kv':" KV("aw==") "}") "%s" EVENTS(
                               "{'type':'DELETE','kv':{'key':'aw==','mod_revision':'8'}}"),
                           cases[i].line)));
        struct record *watch = ended(watch_start(client_open(mock->url, NULL), "k", 1, NULL));

        ASSERT_FAILED(watch, ETCD_UNKNOWN, cases[i].failure, "etcd");
        ck_assert_str_eq(watch->text, "k= ");
    }
}

TEST(the_fuzzers_inputs_keep_their_properties_at_every_length)
{
    glob_t found;

    REQUIRE(glob(source_path("tests/cluster/etcd/fuzz/*"), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *text = file_read(found.gl_pathv[i]);

        for (size_t size = 1; size <= strlen(text); size++) {
            uint8_t *data = malloc(size);

            REQUIRE(data != NULL);
            fuzz_answer(memcpy(data, text, size), size);
            free(data);
        }
    }
    globfree(&found);
}
