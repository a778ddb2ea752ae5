/* TLS and passwords, against a real etcd. */
#include "cluster/etcd/password.h"
#include "tests/cluster/etcd/mock.h"

struct identity {
    const char *cert, *key;
};

/* With no issuer, it is an authority. */
static struct identity identity_new(const char *name, const char *subject,
                                    const struct identity *issuer, const char *usage)
{
    struct identity made = {scratch_path(scratch_printf("%s.crt", name)),
                            scratch_path(scratch_printf("%s.key", name))};
    const char *signing =
        issuer == NULL ? "-addext basicConstraints=critical,CA:TRUE"
                       : scratch_printf("-CA %s -CAkey %s -addext subjectAltName=IP:127.0.0.1 "
                                        "-addext extendedKeyUsage=%s",
                                        issuer->cert, issuer->key, usage);
    struct program *openssl =
        RUN("sh", "-c",
            scratch_printf("openssl req -config /dev/null -x509 -newkey ec -pkeyopt "
                           "ec_paramgen_curve:P-256 -nodes -subj %s -out %s -keyout %s %s",
                           subject, made.cert, made.key, signing));

    if (openssl->status == 127)
        test_skip("needs openssl");
    if (openssl->status != 0)
        FAIL("%s", openssl->err);
    return made;
}

static struct etcd_server *etcd_with_tls(const struct identity *ca, const char *usage)
{
    struct identity own = identity_new("server", "/O=server", ca, usage);
    struct etcd_server *etcd = etcd_new("https");

    etcd_add_args(etcd, ARGS("--cert-file", own.cert, "--key-file", own.key, "--trusted-ca-file",
                             ca->cert, "--client-cert-auth"));
    etcd_launch(etcd);
    return etcd;
}

static struct record *put_over_tls(const char *url, const char *ca, struct identity own)
{
    struct etcd_options options = {.ca_file = ca, .cert_file = own.cert, .key_file = own.key};

    return put(client_open(url, &options), "k", "v");
}

/* With TLS 1.3, the request leaves before the server's refusal comes, which a reset may overtake.
 */
static void assert_turned_away(const struct record *record)
{
    REQUIRE(record->reply.outcome != ETCD_DONE);
    ASSERT_CONTAINS(record->reply.problem, "check cert_file and key_file");
}

TEST(each_side_checks_the_certificate_of_the_other)
{
    struct identity ca = identity_new("ca", "/O=ca", NULL, NULL);
    struct identity stranger = identity_new("stranger", "/O=stranger", NULL, NULL);
    struct identity own = identity_new("own", "/CN=own", &ca, "clientAuth");
    struct etcd_server *etcd = etcd_with_tls(&ca, "serverAuth,clientAuth");
    const char *url = etcd->url;

    ASSERT_DONE(put_over_tls(url, ca.cert, own));
    ASSERT_FAILED(put_over_tls(url, stranger.cert, own), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "set ca_file");
    ASSERT_FAILED(put_over_tls(url, NULL, own), ETCD_REFUSED, ETCD_MISCONFIGURED, "set ca_file");
    ASSERT_FAILED(put_over_tls(scratch_printf("https://localhost:%d", etcd->port), ca.cert, own),
                  ETCD_REFUSED, ETCD_MISCONFIGURED, "that the certificate has");
    ASSERT_FAILED(put_over_tls(url, ca.key, own), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "ca_file must be");
    ASSERT_FAILED(put_over_tls(url, ca.cert, (struct identity){own.cert, stranger.key}),
                  ETCD_REFUSED, ETCD_MISCONFIGURED, "readable pair");
    assert_turned_away(put_over_tls(url, ca.cert, (struct identity){0}));
    assert_turned_away(put_over_tls(url, ca.cert, stranger));

    url = scratch_printf("http://127.0.0.1:%d", etcd->port);
    ASSERT_CONTAINS(put(client_open(url, NULL), "k", "v")->reply.problem, "https://");
}

TEST(a_server_certificate_that_the_gateway_cannot_use_is_named)
{
    struct identity ca = identity_new("ca", "/O=ca", NULL, NULL);
    struct identity own = identity_new("own", "/O=own", &ca, "clientAuth");

    ASSERT_FAILED(put_over_tls(etcd_with_tls(&ca, "serverAuth")->url, ca.cert, own), ETCD_UNKNOWN,
                  ETCD_UNREACHABLE, "clientAuth");
}

#define PASSWORD "s\xc3\xa9 \"c\\ret#"

static struct etcd_client *client_as_app(const char *url, const char *file_text)
{
    struct etcd_options options = {.user = "app", .password_file = scratch_path("password")};

    file_write(options.password_file, file_text);
    return client_open(url, &options);
}

TEST(a_password_logs_in_and_again_when_the_token_is_gone)
{
    struct identity ca = identity_new("ca", "/O=ca", NULL, NULL);
    struct identity named = identity_new("named", "/CN=root", &ca, "clientAuth");
    struct identity own = identity_new("own", "/O=own", &ca, "clientAuth");
    struct etcd_server *etcd = etcd_with_tls(&ca, "serverAuth,clientAuth");
    struct etcd_options options = {.ca_file = ca.cert,
                                   .cert_file = own.cert,
                                   .key_file = own.key,
                                   .user = "app",
                                   .password_file = scratch_path("password")};
    struct etcd_client *client = client_open(etcd->url, &options);
    struct record *record;

#define AS_ROOT(...) \
    ETCDCTL(etcd, "--cacert", ca.cert, "--cert", named.cert, "--key", named.key, __VA_ARGS__)
    file_write(options.password_file, "\xef\xbb\xbf" PASSWORD "\r\n");
    ASSERT_DONE(put(client, "/p/k", "while authentication is off"));
    AS_ROOT("user", "add", "root:root");
    AS_ROOT("user", "add", scratch_printf("app:%s", PASSWORD));
    AS_ROOT("role", "add", "app");
    AS_ROOT("role", "grant-permission", "--prefix", "app", "readwrite", "/p/");
    AS_ROOT("user", "grant-role", "app", "app");
    AS_ROOT("auth", "enable");
    ASSERT_DONE(put(client, "/p/k", "1"));
    ASSERT_DONE(put(client, "/p/k", "2"));
    REQUIRE(etcd_client_stats(client)->logins == 1);

    ASSERT_FAILED(put(client, "/q", ""), ETCD_REFUSED, ETCD_MISCONFIGURED, "grant-permission");
    ASSERT_FAILED(ended(watch_start(client, "/q", 1, NULL)), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "grant-permission");
    ASSERT_FAILED(put_over_tls(etcd->url, ca.cert, named), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "has no CN");
    ASSERT_FAILED(put_over_tls(etcd->url, ca.cert, own), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "set user and password_file");

    /* Deleting a user revokes its tokens. */
    AS_ROOT("user", "delete", "app");
    AS_ROOT("user", "add", "app:new");
    AS_ROOT("user", "grant-role", "app", "app");
    ASSERT_FAILED(put(client, "/p/k", "3"), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "the password in password_file");
    file_write(options.password_file, "new");
    WAIT_UNTIL((record = put(client, "/p/k", "4"))->reply.outcome == ETCD_DONE);

    AS_ROOT("user", "delete", "app");
    AS_ROOT("user", "add", "app:new");
    AS_ROOT("user", "grant-role", "app", "app");
    record = watch_start(client, "/p/", record->reply.revision, NULL);
    RUN_UNTIL(record->keys > 0 || record->has_ended);
    ck_assert_str_eq(record->text, "/p/k=4 ");
}

TEST(calls_share_one_login_and_a_refused_one_is_not_repeated_at_once)
{
    struct mock *mock =
        MOCK(mock_reply(200, "{" HEADER ",'token':'abc.1'}"), mock_reply(200, PUT_DONE));
    struct etcd_client *client = client_as_app(mock->url, "x");
    struct record *first = commit_start(client, txn_that_puts("k", ""), ETCD_URGENT, WAIT_LIMIT_MS);

    ASSERT_DONE(put(client, "k", "v"));
    ASSERT_DONE(ended(first));
    REQUIRE(mock->request_count == 3);
    ASSERT_CONTAINS(mock->last_request, "\r\nAuthorization: abc.1\r\n");

    mock = MOCK(mock_reply(400, "{'code':3,'message':'authentication failed'}"));
    client = client_as_app(mock->url, "x");
    int64_t start_ms = now_ms();
    for (int i = 0; i < 10; i++)
        ASSERT_FAILED(put(client, "k", "v"), ETCD_REFUSED, ETCD_MISCONFIGURED, "password_file");
    REQUIRE((int64_t)mock->request_count <= 1 + (now_ms() - start_ms) / 1000);
}

TEST(a_token_cannot_add_a_header)
{
    struct mock *mock = MOCK(mock_reply(200, "{" HEADER ",'token':'a\\r\\nB: c'}"));

    ASSERT_FAILED(put(client_as_app(mock->url, "x"), "k", "v"), ETCD_REFUSED, ETCD_BAD_REPLY,
                  "token");
    REQUIRE(mock->request_count == 1);
}

TEST(a_password_file_that_is_not_one_line_of_text_is_named)
{
    static const char *const texts[] = {"", "\n", "a\nb\n", "\xff\xfex"};
    struct mock *mock = MOCK(MOCK_HANG_UP);

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ASSERT_FAILED(put(client_as_app(mock->url, texts[i]), "k", "v"), ETCD_REFUSED,
                      ETCD_MISCONFIGURED, "on one line");
    ASSERT_FAILED(
        put(client_as_app(mock->url, scratch_printf("%*s", PASSWORD_FILE_MAX + 1, "x")), "k", "v"),
        ETCD_REFUSED, ETCD_MISCONFIGURED, "larger than 1 KiB");
    REQUIRE(mock->request_count == 0);
}
