/* Fills a grid of cells from the rows, and prints it with the columns aligned. */
#include "bench/table.h"

#include "bench/rows.h"
#include "bench/scale/scale.h"

#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

enum {
    CELL_SIZE = 96,
    COLUMNS_MAX = 16,
};

/* The peers' columns follow. */
enum {
    COLUMN_TITLE,
    COLUMN_ADVANTAGE,
    COLUMN_PEERS,
};

struct line {
    char cells[COLUMNS_MAX][CELL_SIZE];
};

static void set_cell(struct line *line, size_t column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static void set_cell(struct line *line, size_t column, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line->cells[column], CELL_SIZE, format, arguments);
    va_end(arguments);
}

static double row_value(const struct plan *plan, const struct row *row, const char *peer)
{
    if (row->is_greatest)
        return plan_greatest(plan, (struct reading){row->workload, peer, row->figure});
    return plan_ratio(plan, (struct reading){row->workload, peer, row->figure},
                      (struct reading){row->base_workload, peer, row->base_figure});
}

/* How many times as well as the rival holdfast did. */
static double row_advantage(const struct plan *plan, const struct row *row)
{
    struct reading ours = {row->workload, "holdfast", row->figure};
    struct reading theirs = {row->workload, row->rival, row->figure};

    return more_is_better(row->unit) ? plan_ratio(plan, ours, theirs)
                                     : plan_ratio(plan, theirs, ours);
}

static void fill_advantage(struct line *line, const struct plan *plan, const struct row *row)
{
    if (row->rival == NULL)
        return;

    double value = row_advantage(plan, row);

    for (size_t i = 0; i < plan->peer_count && !isnan(value); i++) {
        if (strcmp(plan->peers[i]->name, row->rival) == 0) {
            set_cell(line, COLUMN_ADVANTAGE, "%s %s", quantity_of(value, UNIT_MULTIPLE).text,
                     plan->peers[i]->title);
        }
    }
}

/* False if nobody has a figure. A peer that does better than holdfast is in bold. */
static bool fill_row(struct line *line, const struct plan *plan, const struct row *row)
{
    double ours = row_value(plan, row, "holdfast");
    bool measured = false;

    *line = (struct line){0};
    for (size_t i = 0; i < plan->peer_count; i++) {
        double value = row_value(plan, row, plan->peers[i]->name);
        bool wins =
            row->base_workload == NULL && (more_is_better(row->unit) ? value > ours : value < ours);

        if (!isnan(value)) {
            set_cell(line, COLUMN_PEERS + i, wins ? "**%s**" : "%s",
                     quantity_of(value, row->unit).text);
            measured = true;
        }
    }
    set_cell(line, COLUMN_TITLE, "%s", row->title);
    fill_advantage(line, plan, row);
    return measured;
}

static int text_width(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* Leaves out the columns that have nothing but their heading. */
static void print_lines(FILE *out, const struct line *lines, size_t count)
{
    int widths[COLUMNS_MAX] = {0};

    for (size_t column = 0; column < COLUMNS_MAX; column++) {
        for (size_t i = count; i-- > 0 && (i > 0 || widths[column]);) {
            int width = text_width(lines[i].cells[column]);

            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < COLUMNS_MAX; column++) {
            const char *cell = lines[i].cells[column];

            if (widths[column])
                fprintf(out, "| %s%*s ", cell, widths[column] - text_width(cell), "");
        }
        fputs("|\n", out);
        for (size_t column = 0; column < COLUMNS_MAX && i == 0; column++) {
            for (int dash = 0; widths[column] && dash < widths[column] + 3; dash++)
                fputc(dash ? '-' : '|', out);
        }
        fputs(i == 0 ? "|\n" : "", out);
    }
}

static void print_processor(FILE *out, const char *architecture)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    const char *model = NULL;
    char line[256];
    cpu_set_t allowed;

    while (file != NULL && model == NULL && fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        model = strncmp(line, "model name", 10) == 0 ? strstr(line, ": ") : NULL;
    }
    if (file != NULL)
        fclose(file);
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    fprintf(out, "%d processors (%s)", CPU_COUNT(&allowed),
            model != NULL ? model + 2 : architecture);
}

static void print_machine(FILE *out, const struct plan *plan)
{
    struct utsname system;

    uname(&system);
    print_processor(out, system.machine);
    fprintf(out, ", Linux %.*s, %s with `%s`.\n", (int)strcspn(system.release, "-+"),
            system.release, COMPILER, BENCH_CFLAGS);
    for (size_t i = 0; i < plan->peer_count; i++) {
        if (plan->peers[i]->running && plan->peers[i]->version[0])
            fprintf(out, "%s; ", plan->peers[i]->version);
    }
    if (plan->operations)
        fprintf(out, "%u rounds of %ju operations.\n\n", plan->rounds, (uintmax_t)plan->operations);
    else
        fprintf(out, "%u rounds of %s.\n\n", plan->rounds,
                quantity_of((double)plan->duration_ns, UNIT_TIME).text);
}

/* Prints nothing if there is only the line of headings. */
static void print_table(FILE *out, const struct plan *plan, const struct line *lines, size_t count)
{
    if (count == 1)
        return;
    print_machine(out, plan);
    print_lines(out, lines, count);
}

/* Puts a line at end, after its section's heading if that is still due. Returns how many it put. */
static size_t add_line(struct line *end, const char **heading, const struct line *line)
{
    size_t count = 0;

    if (*heading != NULL)
        set_cell(&end[count++], COLUMN_TITLE, "**%s**", *heading);
    *heading = NULL;
    end[count++] = *line;
    return count;
}

/* N for a workload at scale. */
static uint32_t size_of(const struct plan *plan, const char *workload)
{
    for (size_t i = 0; i < plan->workload_count; i++)
        if (strcmp(plan->workloads[i].name, workload) == 0)
            return scale_size(plan->workloads[i].keys, plan->operations);
    return 0;
}

/* False if the workload was run at neither size. */
static bool fill_scale_row(struct line *line, const struct plan *plan, const struct scale_row *row)
{
    char larger[CELL_SIZE];
    const char *workloads[] = {row->workload, larger};
    bool measured = false;

    snprintf(larger, sizeof larger, "%s-x10", row->workload);
    *line = (struct line){0};
    set_cell(line, COLUMN_TITLE, "%s", row->title);
    for (size_t i = 0; i < 2; i++) {
        double value = plan_median(plan, (struct reading){workloads[i], "scale", row->figure});

        if (isnan(value))
            continue;
        set_cell(line, 1 + 2 * i, "%u", size_of(plan, workloads[i]));
        set_cell(line, 2 + 2 * i, "%s", quantity_of(value, UNIT_TIME).text);
        measured = true;
    }
    return measured;
}

void table_write_scale(FILE *out, const struct plan *plan)
{
    struct line *lines = calloc(2 * scale_row_count + 1, sizeof *lines), line;
    const char *heading = NULL;
    size_t count = 1;

    if (lines == NULL)
        bench_fail("there is no room for the table");
    lines[0] = (struct line){{"operation", "N", "time", "ten times N", "time"}};
    for (const struct scale_row *row = scale_rows; row < scale_rows + scale_row_count; row++) {
        heading = row->heading != NULL ? row->heading : heading;
        if (fill_scale_row(&line, plan, row))
            count += add_line(&lines[count], &heading, &line);
    }
    print_table(out, plan, lines, count);
    free(lines);
}

void table_write_tasks(FILE *out, const struct plan *plan)
{
    struct line *lines = calloc(2 * task_row_count + 1, sizeof *lines);
    const char *heading = NULL;
    size_t count = 1;

    if (lines == NULL)
        bench_fail("there is no room for the table");
    lines[0] = (struct line){{"measure", "N", "result"}};
    for (const struct task_row *row = task_rows; row < task_rows + task_row_count; row++) {
        double value = plan_ratio(plan, row->reading, row->base);
        struct line line = {0};

        heading = row->heading != NULL ? row->heading : heading;
        if (isnan(value))
            continue;
        set_cell(&line, COLUMN_TITLE, "%s", row->title);
        if (strcmp(row->reading.peer, scale_peer.name) == 0)
            set_cell(&line, 1, "%u", size_of(plan, row->reading.workload));
        set_cell(&line, 2, "%s", quantity_of(value, row->unit).text);
        count += add_line(&lines[count], &heading, &line);
    }
    print_table(out, plan, lines, count);
    free(lines);
}

void table_write(FILE *out, const struct plan *plan)
{
    struct line *lines = calloc(2 * row_count + 1, sizeof *lines), line;
    const char *heading = NULL;
    size_t count = 1;

    if (lines == NULL || COLUMN_PEERS + plan->peer_count > COLUMNS_MAX)
        bench_fail("there is no room for the table");
    lines[0] = (struct line){{"workload", "as good as"}};
    for (size_t i = 0; i < plan->peer_count; i++)
        set_cell(&lines[0], COLUMN_PEERS + i, "%s", plan->peers[i]->title);
    for (const struct row *row = rows; row < rows + row_count; row++) {
        heading = row->heading != NULL ? row->heading : heading;
        if (fill_row(&line, plan, row))
            count += add_line(&lines[count], &heading, &line);
    }
    print_table(out, plan, lines, count);
    free(lines);
}
