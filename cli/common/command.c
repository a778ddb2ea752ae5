#include "cli/common/command.h"

#include "common/duration.h"
#include "common/mode.h"
#include "common/text.h"
#include "protocol/transport.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *current;
static const char *socket_path;

/* "holdfast NAME", or just "holdfast" for the tool itself, whose name is empty. */
static void print_program(FILE *to)
{
    fprintf(to, "holdfast%s%s", *current->name ? " " : "", current->name);
}

__attribute__((format(printf, 1, 0))) static void print_error(const char *format, va_list arguments)
{
    print_program(stderr);
    fputs(": ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int fail(int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    return code;
}

void fail_usage(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    fputs("Try '", stderr);
    print_program(stderr);
    fputs(" --help'.\n", stderr);
    exit(EXIT_USAGE);
}

int fail_call(const hf_session *s, hf_status status)
{
    bool unreachable = status == HF_UNAVAILABLE || status == HF_DENIED || status == HF_VERSION;
    int code = status == HF_INVALID ? EXIT_USAGE : unreachable ? EXIT_NO_DAEMON : EXIT_SYSTEM;

    return fail(code, "%s", hf_errmsg(s));
}

void *need(void *memory)
{
    if (memory == NULL)
        exit(fail(EXIT_SYSTEM, "out of memory"));
    return memory;
}

const char *quoted(const char *text)
{
    static _Thread_local char ring[4][204];
    static _Thread_local unsigned turn;
    char *out = ring[turn++ % 4];

    out[0] = '"';
    text_escape(out + 1, sizeof ring[0] - 3, text, strlen(text));
    memcpy(out + strlen(out), "\"", 2);
    return out;
}

static int finish_output(int code)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    return fail(EXIT_SYSTEM, "cannot write the output: %s", strerror(errno));
}

int command_run(const struct command *command, int argc, char **argv)
{
    bool outermost = current == NULL;
    int code;

    current = command;
    optind = 0;
    code = command->main(argc, argv);
    return outermost ? finish_output(code) : code;
}

static void print_help(void)
{
    fputs("Usage: ", stdout);
    print_program(stdout);
    printf(" %s\n%s.\n\n%s", current->synopsis, current->summary, current->help);
    if (current->has_own_daemon)
        puts("      --socket PATH             use this daemon, and not a private one");
    else
        puts("      --socket PATH             the daemon's socket (default: $HOLDFAST_SOCKET,\n"
             "                                else " TRANSPORT_DEFAULT_SOCKET ")");
    fputs("  -h, --help                    show this help\n"
          "  -V, --version                 show the version\n",
          stdout);
}

static _Noreturn void fail_option(int found, const char *word)
{
    char letter[] = {'-', (char)optopt, '\0'};

    if (found == ':')
        fail_usage("option %s needs a value", quoted(word));
    /* In the middle of "-abc", optind has not moved on and word is the argument before. */
    if (optopt != 0 && optopt < OPTION_SOCKET && strncmp(word, "--", 2) != 0)
        word = letter;
    fail_usage("option %s is unknown or ambiguous, or takes no value", quoted(word));
}

int option_next(int argc, char **argv, const char *letters, const struct option *options)
{
    bool in_order = letters[0] == '+';
    char all[128];

    snprintf(all, sizeof all, "%s:%shV", in_order ? "+" : "", letters + in_order);
    for (;;) {
        int found = getopt_long(argc, argv, all, options, NULL);

        switch (found) {
        case OPTION_SOCKET:
            socket_path = optarg;
            break;
        case 'h':
        case OPTION_HELP:
            print_help();
            exit(finish_output(EXIT_OK));
        case 'V':
        case OPTION_VERSION:
            puts("holdfast " PACKAGE_VERSION);
            exit(finish_output(EXIT_OK));
        case ':':
        case '?':
            fail_option(found, argv[optind - 1]);
        default:
            return found;
        }
    }
}

void operands_expect(int argc, char **argv, int count)
{
    if (argc - optind > count)
        fail_usage("unexpected operand %s", quoted(argv[optind + count]));
    if (argc - optind < count)
        fail_usage("an operand is missing; expected %s", current->synopsis);
}

void options_none(int argc, char **argv, int operand_count)
{
    static const struct option options[] = {COMMON_OPTIONS};

    option_next(argc, argv, "", options);
    operands_expect(argc, argv, operand_count);
}

const char *option_socket(void)
{
    return socket_path;
}

uint64_t parse_number(const char *what, const char *text, uint64_t least, uint64_t most)
{
    char *end = NULL;
    uint64_t value;

    errno = 0;
    value = strtoull(text, &end, 10);
    if (strchr(text, '-') != NULL || end == text || *end != '\0' || errno != 0 || value < least ||
        value > most)
        fail_usage("%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not %s", what, least,
                   most, quoted(text));
    return value;
}

int64_t parse_duration_ms(const char *what, const char *text)
{
    struct duration duration;

    if (!duration_parse(text, &duration))
        fail_usage("%s must be a time such as 2, .5, 250ms or 10m, not %s", what, quoted(text));
    return duration.ms;
}

hf_mode parse_mode(const char *what, const char *text)
{
    char name[32] = "";

    for (size_t i = 0; text[i] && i < sizeof name - 1; i++)
        name[i] = (char)(text[i] == '-' || text[i] == ' ' ? '_' : tolower((unsigned char)text[i]));
    for (int mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        if (strcmp(name, mode_name((unsigned)mode)) == 0 ||
            (name[0] == '0' + mode && name[1] == '\0'))
            return (hf_mode)mode;
    }
    fail_usage("%s must be 1 to 8 or one of %s, %s, %s, %s, %s, %s, %s and %s, not %s", what,
               mode_name(1), mode_name(2), mode_name(3), mode_name(4), mode_name(5), mode_name(6),
               mode_name(7), mode_name(8), quoted(text));
}
