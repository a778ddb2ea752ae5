/* What all commands have in common, and queries that the tool would never send. */
#include "tests/cli/tool.h"

#include "protocol/transport.h"

#include <poll.h>
#include <unistd.h>

static const char *const commands[][3] = {
    {"run", "k", "true"}, {"status"},      {"locks"},          {"sessions"},
    {"blockers"},         {"deadlocks"},   {"graph"},          {"metrics"},
    {"clear", "k"},       {"cancel", "1"}, {"terminate", "1"}, {"contention"},
};

TEST(every_command_in_the_help_has_help_and_a_version)
{
    char *list = strstr(EXPECT(0, "--help")->out, ":\n  run");
    size_t count = 0;

    REQUIRE(list != NULL);
    for (char *line = list + 2; *line == ' '; line = strchr(line, '\n') + 1, count++) {
        const char *name = scratch_printf("%.*s", (int)strcspn(line + 2, " "), line + 2);

        ASSERT_CONTAINS(EXPECT(0, name, "--help")->out, scratch_printf("Usage: holdfast %s", name));
        ck_assert_str_eq(EXPECT(0, name, "--version")->out, "holdfast " PACKAGE_VERSION "\n");
        ASSERT_CONTAINS(EXPECT(64, name, "--bogus")->err, "\"--bogus\"");
    }
    ck_assert_uint_gt(count, COUNT_OF(commands));
}

TEST(without_a_daemon_every_command_names_the_socket)
{
    const char *socket = scratch_path("nobody");

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct program *result =
            EXPECT(66, commands[i][0], "--socket", socket, commands[i][1], commands[i][2]);

        ASSERT_CONTAINS(result->err, socket);
        ck_assert_str_eq(result->out, "");
    }
}

TEST(the_socket_option_beats_the_environment)
{
    struct daemon *first = DAEMON_START(), *second = DAEMON_START();

    ck_assert_int_eq(number_at(JSON("status"), "pid"), second->pid);
    ck_assert_int_eq(number_at(JSON("status", "--socket", first->socket), "pid"), first->pid);
    ck_assert_int_eq(number_at(JSON("--socket", first->socket, "status"), "pid"), first->pid);
    daemon_kill(second);
    EXPECT(66, "status");
}

TEST(bad_usage_is_named)
{
    ASSERT_CONTAINS(EXPECT(64, "lokcs")->err, "no command \"lokcs\"");
    ASSERT_CONTAINS(EXPECT(64, "--socket", "x")->err, "command is missing");
    ASSERT_CONTAINS(EXPECT(64, "status", "now")->err, "\"now\"");
    ASSERT_CONTAINS(EXPECT(64, "status", "-zq")->err, "\"-z\"");
    ASSERT_CONTAINS(EXPECT(64, "locks", "--key")->err, "needs a value");
    ASSERT_CONTAINS(EXPECT(64, "locks", "--key", "")->err, "1 to 4096");
    ASSERT_CONTAINS(EXPECT(64, "locks", "--hex", "--key", "abc")->err, "two hex digits");
    ASSERT_CONTAINS(EXPECT(64, "locks", "--kind", "row")->err, "tuple");
    ASSERT_CONTAINS(EXPECT(64, "cancel")->err, "SESSION");
    ASSERT_CONTAINS(EXPECT(64, "cancel", "0")->err, "from 1");
    ASSERT_CONTAINS(EXPECT(64, "cancel", "18446744073709551616")->err, "whole number");
    ASSERT_CONTAINS(EXPECT(64, "terminate", "-s", "LOUD", "1")->err, "TERM");
    ASSERT_CONTAINS(EXPECT(64, "top", "--interval", "1ms")->err, "100ms");
    ASSERT_CONTAINS(EXPECT(64, "top")->err, "terminal");
}

TEST(output_that_cannot_be_written_is_an_error)
{
    DAEMON_START();
    struct program *result = RUN("sh", "-c", "holdfast status >/dev/full");

    ck_assert_int_eq(result->status, 71);
    ASSERT_CONTAINS(result->err, "cannot write");
}

static uint32_t status_of_query(const struct daemon *daemon, const char *request)
{
    struct message_head head = message_head_for(MESSAGE_QUERY);
    struct message *reply = scratch_alloc(sizeof *reply);
    int64_t deadline_ns = transport_deadline(WAIT_LIMIT_MS);
    int fd = transport_socket();

    head.text_length = (uint32_t)strlen(request);
    REQUIRE(transport_connect(fd, daemon->socket, deadline_ns) == 0);
    REQUIRE(transport_send(fd, &head, request, NULL, 0) == 0);
    REQUIRE(transport_wait(fd, POLLIN, deadline_ns) == 0);
    REQUIRE(transport_receive(fd, reply, NULL, 0) == 0);
    REQUIRE(reply->head.type == MESSAGE_RESULT && reply->text[0] != '\0');
    close(fd);
    return reply->head.status;
}

TEST(malformed_queries_are_refused_with_a_reason)
{
    const char *const requests[] = {
        "",
        "null",
        "[]",
        "{",
        "{}",
        "[[[[[[[[[[[[[[[[",
        "{\"command\":1}",
        "{\"command\":\"status\"}x",
        "{\"command\":\"cancel\",\"session\":\"1\"}",
        "{\"command\":\"cancel\",\"session\":-1}",
        "{\"command\":\"locks\",\"key\":\"f\"}",
        "{\"command\":\"locks\",\"prefix\":\"zz\"}",
        scratch_printf("{\"command\":\"locks\",\"key\":\"%08194d\"}", 0),
        "{\"command\":\"clear\"}",
        "{\"command\":\"clear\",\"kind\":\"id\",\"key\":\"3100\"}",
    };
    struct daemon *daemon = DAEMON_START();

    for (size_t i = 0; i < COUNT_OF(requests); i++)
        ck_assert_msg(status_of_query(daemon, requests[i]) == MESSAGE_INVALID, "%.80s",
                      requests[i]);
    ck_assert_int_eq(status_of_query(daemon, "{\"command\":\"dance\"}"), MESSAGE_VERSION);
    ck_assert_int_eq(
        status_of_query(daemon, "{\"command\":\"locks\",\"cursor\":18446744073709551615}"),
        MESSAGE_LOST);
}
