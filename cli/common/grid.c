#include "cli/common/grid.h"

#include "cli/common/command.h"
#include "cli/common/row.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BYTES = 2 << 20 /* some 30,000 rows of locks */
};

static const char *next_cell(const char *cell)
{
    return cell + strlen(cell) + 1;
}

static size_t column_count(const struct grid *grid)
{
    size_t count = 0;

    while (count < GRID_COLUMNS_MAX && grid->titles[count])
        count++;
    return count;
}

static void print_cell(const struct grid *grid, size_t column, const char *text)
{
    int padding = (int)(grid->widths[column] - shown_width(text));

    if (column + 1 == column_count(grid))
        puts(text);
    else if (grid->titles[column][0] == '>')
        printf("%*s%s  ", padding, "", text);
    else
        printf("%s%*s  ", text, padding, "");
}

static void widen(struct grid *grid, size_t column, const char *text)
{
    size_t width = shown_width(text);

    if (width > grid->widths[column])
        grid->widths[column] = width;
}

struct sorted_row {
    const char *first, *key;
};

static int compare_rows(const void *left, const void *right)
{
    const struct sorted_row *a = left, *b = right;
    int order = strverscmp(a->key, b->key);

    return order != 0 ? order : (a->first > b->first) - (a->first < b->first);
}

static void print_batch(struct grid *grid)
{
    struct sorted_row *rows = need(calloc(grid->row_count + 1, sizeof *rows));
    size_t columns = column_count(grid);
    const char *cell = grid->cells;

    setlocale(LC_CTYPE, ""); /* for the widths of characters */
    for (size_t row = 0; row < grid->row_count; row++) {
        rows[row] = (struct sorted_row){.first = cell, .key = ""};
        for (size_t column = 0; column < columns; column++, cell = next_cell(cell)) {
            if (column == grid->sort_column)
                rows[row].key = cell;
            widen(grid, column, cell);
        }
    }
    qsort(rows, grid->row_count, sizeof *rows, compare_rows);
    for (size_t column = 0; column < columns && !grid->titled; column++) {
        const char *title = grid->titles[column] + (grid->titles[column][0] == '>');

        widen(grid, column, title);
        print_cell(grid, column, title);
    }
    for (size_t row = 0; row < grid->row_count; row++) {
        cell = rows[row].first;
        for (size_t column = 0; column < columns; column++, cell = next_cell(cell))
            print_cell(grid, column, cell);
    }
    free(rows);
    grid->titled = true;
    grid->size = grid->row_count = 0;
}

void grid_add(struct grid *grid, const char *const cells[])
{
    if (grid->size >= BATCH_BYTES)
        print_batch(grid);
    for (size_t column = 0; column < column_count(grid); column++) {
        size_t size = strlen(cells[column]) + 1;

        if (grid->size + size > grid->capacity) {
            grid->capacity = 2 * (grid->size + size);
            grid->cells = need(realloc(grid->cells, grid->capacity));
        }
        memcpy(grid->cells + grid->size, cells[column], size);
        grid->size += size;
    }
    grid->row_count++;
}

void grid_end(struct grid *grid)
{
    print_batch(grid);
    free(grid->cells);
}
