/* The options and settings of holdfast-etcd. Nothing here connects to an endpoint. */
#include "tests/support/harness.h"

#include <ctype.h>
#include <sysexits.h>

#define ENDPOINT "endpoints=https://etcd.invalid"
#define CHECK(...) RUN("holdfast-etcd", "--check", "--config", "/dev/null", __VA_ARGS__)

static struct program *check_file(const char *text)
{
    file_write(scratch_path("conf"), text);
    return RUN("holdfast-etcd", "--check", "--config", scratch_path("conf"));
}

static void assert_fails(const struct program *program, int status, const char *part)
{
    ASSERT_CONTAINS(program->err, "holdfast-etcd: ");
    ASSERT_CONTAINS(program->err, part);
    ck_assert_int_eq(program->status, status);
    ck_assert_str_eq(program->out, "");
}

TEST(a_bad_option_is_a_usage_error)
{
    assert_fails(CHECK("--sokcet"), EX_USAGE, "unknown option --sokcet");
    assert_fails(CHECK("--socket"), EX_USAGE, "missing after --socket");
    assert_fails(CHECK("--socket="), EX_USAGE, "missing after --socket");
    assert_fails(CHECK("start\x1b"), EX_USAGE, "unexpected argument start\\x1b");
    ck_assert_str_eq(RUN("holdfast-etcd", "--version")->out, "holdfast-etcd " PACKAGE_VERSION "\n");
}

TEST(a_bad_setting_is_named_with_its_remedy)
{
    static const char *const cases[][2] = {
        {"endpoints=", "has no default"},
        {"endpoints=etcd.invalid:2379", "https://HOST:PORT"},
        {"endpoints=file://etcd.invalid", "https://HOST:PORT"},
        {"endpoints=http://etcd.invalid/v3", "https://HOST:PORT"},
        {"endpoints=http://etcd.invalid:65536", "https://HOST:PORT"},
        {"endpoints=http://", "https://HOST:PORT"},
        {"endpoints=http://a.invalid;http://b.invalid", "put commas"},
        {"endpoint=x", "did you mean endpoints?"},
        {"colour=red", "holdfast-etcd.conf(5)"},
        {"ttl=10", "with a unit"},
        {"ttl=999ms", "from 1s to 1h"},
        {"ttl=3601s", "from 1s to 1h"},
        {"prefix=/", "such as /holdfast"},
        {"prefix=/a b", "no space"},
        {"host=a/b", "slash"},
        {"host=\x1b", "\\x1b"},
        {"max_idle_keys=-1", "from 0 to 100000000"},
        {"token_offset=274877906945", "from 0 to 274877906944"},
        {"token_offset=99999999999999999999", "from 0 to"},
        {"metrics_listen=9756", "127.0.0.1:9756"},
        {"state_dir=", "a directory"},
        {"user=app", "go together"},
        {"key_file=/dev/null", "needs cert_file"},
        {"ca_file=/nonexistent", "cannot read ca_file /nonexistent: No such file"},
        {"cert_file=/", "cannot read cert_file /: Is a directory"},
    };
    struct program *check = CHECK("--set", "endpoints=https://app:secret@etcd.invalid");
    const char *many = "endpoints=";

    assert_fails(check, EX_CONFIG, "set user and password_file");
    REQUIRE(strstr(check->err, "secret") == NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(CHECK("--set", ENDPOINT, "--set", cases[i][0]), EX_CONFIG, cases[i][1]);
    assert_fails(CHECK("--set", "endpoints=https://a.invalid,http://b.invalid", "--set",
                       "ca_file=/dev/null"),
                 EX_CONFIG, "http://b.invalid would do without TLS");
    assert_fails(check_file(ENDPOINT "\r\n\r\nttl = x\r\n"), EX_CONFIG, "conf:3: ttl cannot be");
    assert_fails(CHECK("--config", scratch_path("missing")), EX_CONFIG, "No such file");
    assert_fails(CHECK("--set", scratch_printf("endpoints=http://%0300d", 0)), EX_CONFIG, "HOST");
    assert_fails(CHECK("--set", ENDPOINT, "--set", scratch_printf("host=%064d", 0)), EX_CONFIG,
                 "63");

    for (int i = 0; i < 16; i++)
        many = scratch_printf("%shttp://etcd%d.invalid,", many, i);
    ck_assert_int_eq(CHECK("--set", many)->status, 0);
    assert_fails(CHECK("--set", scratch_printf("%shttp://x.invalid", many)), EX_CONFIG,
                 "at most 16");
}

TEST(settings_are_printed_as_a_file_with_the_same_effect)
{
    const char *printed = check_file("\xef\xbb\xbf"
                                     "endpoints = \"HTTP://A.invalid:1/\", http://[::1]:2\r\n"
                                     "prefix = /app/locks/ # ours\r\n"
                                     "TTL: 1.5 s\r\n"
                                     "token_offset = 274877906944\r\n"
                                     "state_dir = '/var/#1'")
                              ->out;

    ASSERT_CONTAINS(printed,
                    "endpoints = http://a.invalid:1, http://[::1]:2\nprefix = /app/locks\n");
    ASSERT_CONTAINS(printed, "\nttl = 1500ms\n");
    ASSERT_CONTAINS(printed, "\ntoken_offset = 274877906944\nstate_dir = \"/var/#1\"\n");
    ck_assert_str_eq(check_file(printed)->out, printed);
}

TEST(the_default_file_shows_every_setting_with_its_default)
{
    char *defaults = CHECK("--set", ENDPOINT)->out;
    char *text = file_read(source_path("etc/holdfast-etcd.conf"));

    ASSERT_CONTAINS(defaults, "\nttl = 10s\n");
    assert_fails(check_file(text), EX_CONFIG, "endpoints is not set");
    for (char *at = text; (at = strstr(at, "\n#")) != NULL; at++) {
        if (islower((unsigned char)at[2]))
            at[1] = ' ';
    }
    ck_assert_str_eq(check_file(scratch_printf("%s" ENDPOINT, text))->out, defaults);
    for (char *line; (line = strtok_r(defaults, "\n", &defaults)) != NULL;)
        ASSERT_CONTAINS(text, scratch_printf("\n %s =", strsep(&line, " ")));
}
