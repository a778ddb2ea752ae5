#include "cli/common/listing.h"

#include "cli/common/kept_by.h"
#include "cli/common/row.h"

#include <stdio.h>
#include <string.h>

bool listing_options(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, OPTION_OWN},
                                            COMMON_OPTIONS};
    bool json = false;

    while (option_next(argc, argv, "", options) != -1)
        json = true;
    operands_expect(argc, argv, 0);
    return json;
}

/* Returns the cursor of the next page, or 0. */
static uint64_t print_page(struct answer *answer, const struct view *view, size_t *count)
{
    static const char more[] = "{\"next\":";
    uint64_t cursor = 0;

    for (const char *line; (line = answer_line(answer)) != NULL;) {
        bool is_cursor = strncmp(line, more, strlen(more)) == 0;
        json_object *row;

        line = kept_by_add(line);
        row = view != NULL || is_cursor ? row_parse(line) : NULL;
        if (is_cursor)
            cursor = row_number(row, "next");
        else if (view != NULL)
            view->row(row);
        else
            printf("%s\n%s", *count > 0 ? "," : "[", line);
        *count += !is_cursor;
        json_object_put(row);
    }
    return cursor;
}

int listing_print(json_object *request, const struct view *view)
{
    struct answer answer = {0};
    size_t count = 0;
    int code;

    while ((code = query(request, &answer)) == EXIT_OK) {
        uint64_t cursor = print_page(&answer, view, &count);

        if (cursor == 0 || ferror(stdout))
            break;
        request_number(request, "cursor", cursor);
    }
    if (code == EXIT_OK && view != NULL)
        view->end(count);
    else if (code == EXIT_OK)
        puts(count > 0 ? "\n]" : "[]");
    answer_deinit(&answer);
    json_object_put(request);
    return code;
}
