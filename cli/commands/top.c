/* holdfast top: the screen. On a narrow one, columns go before keys and labels are cut. */
#include "cli/commands/top_sample.h"
#include "cli/common/commands.h"
#include "cli/common/row.h"
#include "common/clock.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDE_COLUMNS = 72,
    PANEL_COUNT = 3,
    PRINTABLE_SIZE = 4096,
    INTERVAL_LEAST_MS = 100,
    INTERVAL_MOST_MS = 3600000,
};

/* Outside a UTF-8 locale curses would garble other bytes than ASCII, so they become \xNN. */
static const char *printable(const char *text)
{
    char out[PRINTABLE_SIZE] = "";
    size_t used = 0;

    if (strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
        return text;
    for (; *text != '\0' && used + sizeof "\\xff" <= sizeof out; text++) {
        unsigned char byte = (unsigned char)*text;

        used +=
            (size_t)snprintf(out + used, sizeof out - used, byte < 0x80 ? "%c" : "\\x%02x", byte);
    }
    return show("%s", out);
}

/* Pads or cuts text to exactly that many columns. */
static const char *fit(const char *original, int columns)
{
    const char *text = printable(original);
    size_t room = columns > 0 ? (size_t)columns : 0;
    const char *cut = text;

    if (shown_width(text) > room)
        cut = room > 0 ? show("%.*s~", (int)shown_fit(text, room - 1), text) : "";
    return show("%s%*s", cut, (int)(room - shown_width(cut)), "");
}

static void draw_line(int *line, attr_t style, const char *text)
{
    if (*line < LINES) {
        attrset(style);
        mvaddstr(*line, 0, fit(text, COLS));
    }
    ++*line;
}

/* Adds a phrase to the line above, or starts another if it does not fit there. */
static void draw_phrase(int *line, int *column, const char *text)
{
    int width = (int)shown_width(text);

    if (*column == 0 || *column + width > COLS) {
        draw_line(line, A_NORMAL, text);
        *column = 0;
    } else {
        mvaddstr(*line - 1, *column, text);
    }
    *column += width + 3;
}

static const char *show_rate(double rate)
{
    if (rate < 0)
        return "-";
    if (rate >= 1e6)
        return show("%.1fM", rate / 1e6);
    return rate >= 1e4 ? show("%.0fk", rate / 1e3) : show("%.0f", rate);
}

static void draw_summary(int *line, const struct sample *sample)
{
    static const char *const rates[][2] = {
        {"grants", "grants"},          {"waits", "waits"},
        {"timeouts", "timeouts"},      {"deadlocks", "deadlocks"},
        {"reaped_sessions", "reaped"}, {"extension_waits", "extension waits"},
    };
    json_object *status = sample->status, *holder = row_field(status, "horizon_holder");
    double grants = sample_rate(sample, "grants");
    int column = 0;

    draw_line(line, A_BOLD,
              show("holdfastd %s   up %s   q quits", show_field(status, "version"),
                   show_age(status, "uptime_seconds")));
    draw_phrase(
        line, &column,
        show("sessions %s/%s", show_field(status, "sessions"), show_field(status, "max_sessions")));
    draw_phrase(line, &column, show("waiting %s", show_field(status, "waiting")));
    draw_phrase(line, &column,
                show("locks %s/%s", show_field(status, "locks"), show_field(status, "max_locks")));
    draw_phrase(line, &column, show("abandoned %s", show_field(status, "abandoned")));
    if (row_number(status, "semaphores") > 0)
        draw_phrase(line, &column, show("permits %s", show_field(status, "permits")));
    if (status_has_cluster(status))
        draw_phrase(line, &column,
                    show("cluster %s, %s keys", show_field(status, "cluster_state"),
                         show_field(status, "cluster_keys")));
    column = 0;
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        draw_phrase(line, &column,
                    show("%s %s/s", rates[i][1], show_rate(sample_rate(sample, rates[i][0]))));
    }
    if (grants > 0)
        draw_phrase(
            line, &column,
            show("fast path %.0f%%", 100 * sample_rate(sample, "fast_path_grants") / grants));
    if (holder != NULL)
        draw_line(line, A_NORMAL,
                  show("horizon %.0f ids back: %s",
                       (double)(row_number(status, "next_xid") - row_number(status, "horizon")),
                       show_client(holder)));
}

/* The parent comes first, since the end of a label may be cut. */
static const char *show_label(json_object *row)
{
    if (row_field(row, "parent") == NULL)
        return show_field(row, "label");
    return show("[%s %s] %s", row_flag(row, "detached") ? "from" : "in", show_field(row, "parent"),
                show_field(row, "label"));
}

static const char *show_wanted(json_object *wait)
{
    return show("%s%s", row_is_permit(wait) ? "semaphore " : "", show_key(wait));
}

/* Each of these formats one row of a panel, or for NULL its titles. */

static const char *root_line(const struct sample *sample, const size_t *index)
{
    json_object *row = index != NULL ? sample->roots[*index] : NULL;
    const char *start = show("%7s %8s %8s", row != NULL ? show_field(row, "blocking") : "BLOCKS",
                             row != NULL ? show_field(row, "session") : "SESSION",
                             row != NULL ? show_field(row, "pid") : "PID");

    if (COLS >= WIDE_COLUMNS)
        start = show("%s %7s", start,
                     row != NULL ? show_age(row_field(row, "hold"), "age_seconds") : "HELD");
    return show("%s  %s", start, row != NULL ? show_label(row) : "ROOT BLOCKER");
}

static const char *key_line(const struct sample *sample, const size_t *index)
{
    const struct contended_key *key = index != NULL ? &sample->keys[*index] : NULL;

    if (key == NULL)
        return show("%7s %8s  %s", "WAITERS", "WAITED", "CONTENDED KEY");
    return show("%7zu %8s  %s", key->waiters,
                key->past != NULL ? show_age(key->past, "wait_seconds")
                                  : show_age(key->oldest, "age_seconds"),
                show_wanted(key->oldest != NULL ? key->oldest : key->past));
}

static const char *wait_line(const struct sample *sample, const size_t *index)
{
    json_object *row = index != NULL ? sample->waits[*index] : NULL, *wait = row_field(row, "wait");
    const char *start = show("%7s %8s", row != NULL ? show_age(wait, "age_seconds") : "WAITED",
                             row != NULL ? show_field(row, "session") : "SESSION");
    const char *key = row != NULL ? show_wanted(wait) : "WAITS FOR";

    if (row_field(wait, "blocking_host") != NULL)
        key = show("%s at %s", key, show_field(wait, "blocking_host"));
    if (COLS < WIDE_COLUMNS)
        return show("%s  %s", start, key);
    return show("%s %8s  %s  %s  %s", start, row != NULL ? show_field(row, "pid") : "PID",
                fit(row != NULL ? show_label(row) : "LABEL", COLS / 5),
                fit(row != NULL ? show_mode(wait) : "MODE", COLS < 110 ? 13 : 22), key);
}

struct panel {
    const char *(*format)(const struct sample *sample, const size_t *index);
    size_t count, shown;
};

/* Deals the lines out in turn, so that a short panel leaves its share to the others. */
static void deal_lines(struct panel panels[PANEL_COUNT], int room, bool cramped)
{
    for (int turn = 0; turn < PANEL_COUNT * LINES; turn++) {
        struct panel *panel = &panels[turn % PANEL_COUNT];
        int cost = cramped && panel->shown == 0 ? 2 : 1; /* a first row brings its titles */

        if (panel->shown < panel->count && cost <= room) {
            panel->shown++;
            room -= cost;
        }
    }
}

/*
 * Each panel has a blank line, its titles and its rows. In a low window rows come first: the blank
 * lines and the empty panels go, and then the end of the summary.
 */
static void draw_panels(int *line, const struct sample *sample)
{
    struct panel panels[PANEL_COUNT] = {{root_line, sample->root_count, 0},
                                        {key_line, sample->key_count, 0},
                                        {wait_line, sample->wait_count, 0}};
    int filled = (sample->root_count > 0) + (sample->key_count > 0) + (sample->wait_count > 0);
    int room = LINES - *line - 2 * PANEL_COUNT;
    bool cramped = room < filled;

    if (cramped) {
        int spare = LINES - 2 * filled > 1 ? LINES - 2 * filled : 1;

        *line = *line < spare ? *line : spare;
        room = LINES - *line;
        if (move(*line, 0) == OK)
            clrtobot();
    }
    deal_lines(panels, room, cramped);
    for (int i = 0; i < PANEL_COUNT; i++) {
        if (cramped && panels[i].shown == 0)
            continue;
        *line += !cramped;
        draw_line(line, A_REVERSE, panels[i].format(sample, NULL));
        for (size_t index = 0; index < panels[i].shown; index++)
            draw_line(line, A_NORMAL, panels[i].format(sample, &index));
    }
}

static void draw(const struct sample *sample)
{
    int line = 0;

    erase();
    if (sample->status != NULL) {
        draw_summary(&line, sample);
        draw_panels(&line, sample);
    } else {
        draw_line(&line, A_BOLD, "trying again   q quits");
        attrset(A_NORMAL);
        mvaddstr(line, 0, printable(sample->answer.text));
    }
    refresh();
}

/* Shows the sample for the interval. False if the user has quit, or the terminal has gone. */
static bool display(const struct sample *sample, int interval_ms)
{
    int64_t deadline_ns = clock_now_ns() + interval_ms * MILLISECOND_NS;

    for (;;) {
        int64_t left_ms = (deadline_ns - clock_now_ns()) / MILLISECOND_NS;
        struct pollfd terminal = {.fd = STDIN_FILENO};
        int key;

        draw(sample);
        timeout(left_ms > 0 ? (int)left_ms : 0);
        key = getch();
        if (key == 'q' || key == 'Q' || poll(&terminal, 1, 0) > 0)
            return false;
        if (key == ERR || left_ms <= 0)
            return true;
        if (key == ('L' & 0x1f))
            clearok(curscr, TRUE);
    }
}

static int watch(struct sample *sample, int interval_ms)
{
    const char *name = getenv("TERM");
    SCREEN *screen;

    setlocale(LC_CTYPE, "");
    screen = newterm(NULL, stdout, stdin);
    if (screen == NULL)
        return fail(EXIT_SYSTEM, "TERM is %s, which is no terminal known here; try TERM=xterm",
                    quoted(name != NULL ? name : ""));
    cbreak();
    noecho();
    curs_set(0);
    while (display(sample, interval_ms))
        sample_take(sample);
    endwin();
    delscreen(screen);
    return EXIT_OK;
}

static int top_main(int argc, char **argv)
{
    static const struct option options[] = {{"interval", required_argument, NULL, OPTION_OWN},
                                            COMMON_OPTIONS};
    struct sample sample = {0};
    int64_t interval_ms = 1000;
    int code;

    while (option_next(argc, argv, "", options) != -1) {
        interval_ms = parse_duration_ms("--interval", optarg);
        if (interval_ms < INTERVAL_LEAST_MS || interval_ms > INTERVAL_MOST_MS)
            fail_usage("--interval must be from 100ms to 1h, not %s", quoted(optarg));
    }
    operands_expect(argc, argv, 0);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(EXIT_USAGE, "this needs a terminal; in a script, use 'holdfast status' and "
                                "'holdfast blockers'");
    code = sample_take(&sample);
    code =
        code == EXIT_OK ? watch(&sample, (int)interval_ms) : fail(code, "%s", sample.answer.text);
    sample_deinit(&sample);
    return code;
}

const struct command top_command = {
    .name = "top",
    .synopsis = "[OPTION]...",
    .summary = "Watch rates, root blockers, contended keys and the longest waits",
    .help = "The key q quits. If the daemon goes away, this waits for its return.\n\n"
            "      --interval TIME           between updates, from 100ms to 1h (default: 1s)\n",
    .main = top_main,
};
