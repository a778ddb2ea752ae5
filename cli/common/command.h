/* What every command of the tool shares: its entry in the table, options, errors and exit codes. */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include <getopt.h>
#include <holdfast.h>

/* Permanent. From 64 on they are those of flock(1) and <sysexits.h>. */
enum exit_code {
    EXIT_OK = 0,
    EXIT_NO = 1, /* a conflict, a violation, or an action that was refused */
    EXIT_USAGE = 64,
    EXIT_NO_DAEMON = 66, /* none answers, or it does not let this user in */
    EXIT_CANNOT_EXECUTE = 69,
    EXIT_SYSTEM = 71,
};

enum {
    KEY_NAME_MAX = 4096 /* bytes, as hf_name takes */
};

struct command {
    const char *name;
    const char *synopsis; /* what follows "holdfast NAME" in the usage line */
    const char *summary;  /* one short line, without a full stop */
    const char *help;     /* whole lines; options come last, described from column 32 */
    bool has_own_daemon;  /* unless --socket is given */
    int (*main)(int argc, char **argv); /* argv[0] is the name; returns the exit code */
};

enum {
    OPTION_SOCKET = 256,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_OWN, /* a command numbers its options without a letter from here */
};

/* Ends every array of long options. */
/* clang-format off */
#define COMMON_OPTIONS                                  \
    {"socket", required_argument, NULL, OPTION_SOCKET}, \
    {"help", no_argument, NULL, OPTION_HELP},           \
    {"version", no_argument, NULL, OPTION_VERSION},     \
    {NULL, 0, NULL, 0}
/* clang-format on */

/* Runs a command, and checks that its output was written. */
int command_run(const struct command *command, int argc, char **argv);

/*
 * getopt_long, which itself acts on the common options, -h and -V, and exits on a bad option.
 * letters begins with "+" if options end at the first operand. Returns -1 at the end.
 */
int option_next(int argc, char **argv, const char *letters, const struct option *options);

/* After the options: exits with a usage error unless exactly count operands are left. */
void operands_expect(int argc, char **argv, int count);

/* For a command with only the common options: does both of the above. */
void options_none(int argc, char **argv, int operand_count);

/* The value of --socket, or NULL. */
const char *option_socket(void);

/* Each exits with a usage error that names what, such as "--clients", if text is bad. */
uint64_t parse_number(const char *what, const char *text, uint64_t least, uint64_t most);
/* Seconds, or a number with ms, s, m or h; fractions round up. At most HF_FOREVER. */
int64_t parse_duration_ms(const char *what, const char *text);
/* "row_exclusive" in any case, with - or _, or a number from 1 to 8. */
hf_mode parse_mode(const char *what, const char *text);

/* Prints "holdfast COMMAND: ..." on stderr and returns code. Pass users' text through quoted. */
int fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same with a pointer to --help, and exits with EXIT_USAGE. */
_Noreturn void fail_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports a failed call on s (NULL for hf_connect), and returns its exit code. */
int fail_call(const hf_session *s, hf_status status);

/* Returns memory, or exits with EXIT_SYSTEM if it is NULL. */
void *need(void *memory) __attribute__((returns_nonnull));

/* text in double quotes, inert and cut to 200 bytes. Valid for the next three calls. */
const char *quoted(const char *text);

#endif
