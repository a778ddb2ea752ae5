/* Chooses the plots, and writes their data with the tables. */
#include "bench/report.h"

#include "bench/loops/kinds.h"
#include "bench/table.h"
#include "bench/units.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* A plot has a point for each workload of its loop. One of p99 waits has the longest too. */
static const struct plot {
    const char *name, *title, *x_title;
    int loop, figure;
    enum unit unit;
} plots[] = {
    {"uncontended", "Lock and unlock, uncontended (less is better)", "", LOOP_IDS, FIGURE_COST,
     UNIT_TIME},
    {"load", "Waits of 800 workers that sleep between requests (less is better)",
     "thousands of requests offered a second", LOOP_SERVER, FIGURE_P99, UNIT_TIME},
    {"throughput", "Locks of processes that do nothing else (more is better)", "processes",
     LOOP_CROWD, FIGURE_RATE, UNIT_RATE},
    {"waits", "Waits of processes that do nothing but lock (less is better)", "processes",
     LOOP_CROWD, FIGURE_P99, UNIT_TIME},
    {"lookups", "A lookup in a fresh snapshot, mean of 1,024 (less is better)",
     "running transactions", LOOP_SNAPSHOTS, FIGURE_LOOKUP, UNIT_TIME},
    {"forget", "Forgetting a resource, in random order (less is better)", "resources of the owner",
     LOOP_FORGET, FIGURE_FORGET, UNIT_TIME},
};

enum {
    SERIES_MAX = 12
};

struct series {
    const char *title, *peer;
    int figure;
};

static uint32_t x_of(const struct workload *workload)
{
    if (workload->load)
        return workload->load;
    return workload->loop == LOOP_CROWD ? workload->processes : workload->keys;
}

/* The plot's workload with the least x above this one, or NULL. */
static const struct workload *next_point(const struct plan *plan, const struct plot *plot,
                                         const struct workload *after)
{
    const struct workload *next = NULL;

    for (const struct workload *w = plan->workloads; w < plan->workloads + plan->workload_count;
         w++)
        if (w->loop == plot->loop && (after == NULL || x_of(w) > x_of(after)) &&
            (next == NULL || x_of(w) < x_of(next)))
            next = w;
    return next;
}

static double y_of(const struct plan *plan, const struct workload *workload, struct series series)
{
    return plan_median(plan, (struct reading){workload->name, series.peer, series.figure});
}

static bool has_points(const struct plan *plan, const struct plot *plot, struct series series)
{
    for (const struct workload *w = NULL; (w = next_point(plan, plot, w)) != NULL;)
        if (y_of(plan, w, series) > 0)
            return true;
    return false;
}

/* Lists the series that were measured, and returns their number. */
static size_t choose_series(const struct plan *plan, const struct plot *plot,
                            struct series out[SERIES_MAX])
{
    size_t count = 0;

    for (size_t i = 0; i < plan->peer_count && count < SERIES_MAX - 1; i++) {
        out[count] = (struct series){plan->peers[i]->title, plan->peers[i]->name, plot->figure};
        count += has_points(plan, plot, out[count]);
    }
    out[count] = (struct series){"plain scan", "holdfast", FIGURE_SCAN};
    return count + (plot->loop == LOOP_SNAPSHOTS && has_points(plan, plot, out[count]));
}

static void write_panel(FILE *out, const struct plan *plan, const struct plot *plot,
                        const struct series *series, size_t count)
{
    for (const struct workload *w = NULL; (w = next_point(plan, plot, w)) != NULL;) {
        if (w->load)
            fprintf(out, "%.3g", plan->rate * w->load / 100 / 1000);
        else
            fprintf(out, "%u", x_of(w));
        for (size_t i = 0; i < count; i++) {
            double y = y_of(plan, w, series[i]);

            if (y > 0)
                fprintf(out, " %g", plot->unit == UNIT_TIME ? y / SECOND_NS : y);
            else
                fputs(" -", out);
        }
        fputc('\n', out);
    }
}

/* In the form that plot.gp describes. Times are in seconds. */
static void write_data(FILE *out, const struct plan *plan, const struct plot *plot,
                       const struct series *series, size_t count)
{
    bool has_longest = plot->figure == FIGURE_P99;
    struct series longest[SERIES_MAX];

    fprintf(out, "# %s\n# %s\n# %s\n# %s\nx", plot->title, plot->x_title,
            plot->unit == UNIT_TIME ? "s" : "/s", has_longest ? "p99 longest" : "");
    for (size_t i = 0; i < count; i++) {
        fprintf(out, " \"%s\"", series[i].title);
        longest[i] = (struct series){series[i].title, series[i].peer, FIGURE_LONGEST};
    }
    fputc('\n', out);
    write_panel(out, plan, plot, series, count);
    if (has_longest) {
        fputs("\n\n", out);
        write_panel(out, plan, plot, longest, count);
    }
}

static FILE *create(const char *directory, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", directory, name);
    return fopen(path, "we");
}

static bool finish(FILE *file)
{
    bool written = !ferror(file);

    return fclose(file) == 0 && written;
}

static bool write_plot(FILE *page, const char *directory, const struct plot *plot,
                       const struct plan *plan)
{
    struct series series[SERIES_MAX];
    size_t count = choose_series(plan, plot, series);
    char name[64];

    if (count == 0)
        return true;
    snprintf(name, sizeof name, "plots/%s.dat", plot->name);

    FILE *file = create(directory, name);

    if (file == NULL)
        return false;
    write_data(file, plan, plot, series, count);
    fprintf(page, "\n![%s](plots/%s.svg)\n", plot->title, plot->name);
    return finish(file);
}

static bool write_table(const char *directory, const char *name,
                        void (*print)(FILE *out, const struct plan *plan), const struct plan *plan)
{
    FILE *page = create(directory, name);

    if (page == NULL)
        return false;
    print(page, plan);
    return finish(page);
}

bool report_write(const char *directory, const struct plan *plan)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/plots", directory);
    mkdir(directory, 0777);
    mkdir(path, 0777);

    FILE *page = create(directory, "results.md");
    bool written = page != NULL;
    if (page != NULL) {
        table_write(page, plan);
        for (size_t i = 0; i < sizeof plots / sizeof *plots && written; i++)
            written = write_plot(page, directory, &plots[i], plan);
        written &= finish(page);
    }
    written = written && write_table(directory, "scale.md", table_write_scale, plan) &&
              write_table(directory, "tasks.md", table_write_tasks, plan);
    if (!written)
        bench_complain("cannot write the results to %s: %s", directory, strerror(errno));
    return written;
}
