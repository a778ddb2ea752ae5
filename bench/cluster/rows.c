#include "bench/cluster/rows.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    COLUMNS = 6,
    CELL_SIZE = 80,
};

static const int widths[COLUMNS] = {62, 9, 23, 8, 7, 6};

static void print_row(const char *const cells[COLUMNS])
{
    for (int column = 0; column < COLUMNS; column++) {
        const char *cell = cells[column] != NULL ? cells[column] : "";
        int width = widths[column];

        for (const char *byte = cell; *byte != '\0'; byte++)
            width += (*byte & 0xc0) == 0x80; /* it continues a character of UTF-8 */
        printf("| %-*s ", width, cell);
    }
    puts("|");
    fflush(stdout);
}

void row_header(void)
{
    print_row((const char *[COLUMNS]){"workload", "holdfast", "beside", "ratio", "target", "met"});
    print_row((const char *[COLUMNS]){"---", "---", "---", "---", "---", "---"});
}

void row_section(const char *format, ...)
{
    char title[CELL_SIZE], cell[CELL_SIZE + 4];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(title, sizeof title, format, arguments);
    va_end(arguments);
    snprintf(cell, sizeof cell, "**%s**", title);
    print_row((const char *[COLUMNS]){cell});
}

static const char *verdict(bool is_met)
{
    return is_met ? "yes" : "**NO**";
}

void row_alone(const char *what, double value, enum unit unit)
{
    const struct quantity figure = quantity_of(value, unit);

    print_row((const char *[COLUMNS]){what, figure.text});
}

static void row_bounded(const char *what, double value, enum unit unit, const char *relation,
                        double bound, bool is_met)
{
    const struct quantity figure = quantity_of(value, unit), limit = quantity_of(bound, unit);
    char target[CELL_SIZE];

    snprintf(target, sizeof target, "%s %s", relation, limit.text);
    print_row((const char *[COLUMNS]){what, figure.text, NULL, NULL, target, verdict(is_met)});
}

void row_at_least(const char *what, double value, enum unit unit, double least)
{
    row_bounded(what, value, unit, "≥", least, value >= least);
}

void row_at_most(const char *what, double value, enum unit unit, double most)
{
    row_bounded(what, value, unit, "≤", most, value <= most);
}

void row_beside(const char *what, double value, enum unit unit, const char *peer, double peers,
                double target)
{
    double ratio = value / peers;
    const struct quantity figure = quantity_of(value, unit), other = quantity_of(peers, unit),
                          multiple = quantity_of(ratio, UNIT_MULTIPLE);
    char beside[CELL_SIZE], bound[CELL_SIZE];
    const char *cells[COLUMNS] = {what, figure.text, beside, multiple.text};

    snprintf(beside, sizeof beside, "%s, %s", peer, other.text);
    if (target != 0) {
        snprintf(bound, sizeof bound, "%s %g×", more_is_better(unit) ? "≥" : "≤", target);
        cells[4] = bound;
        cells[5] = verdict(more_is_better(unit) ? ratio >= target : ratio <= target);
    }
    print_row(cells);
}
