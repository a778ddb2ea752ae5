/* What the listings share: fetching rows page by page, and printing them as JSON or for people. */
#ifndef CLI_COMMON_LISTING_H
#define CLI_COMMON_LISTING_H

#include "cli/common/query.h"

#define HELP_JSON "      --json                    print JSON\n"

/* For people. row is called for each row, and end once if all came. */
struct view {
    void (*row)(json_object *row);
    void (*end)(size_t row_count);
};

/* For a command whose only option is --json: whether it was given. */
bool listing_options(int argc, char **argv);

/*
 * Prints the rows through the view or, if that is NULL, as a JSON array. Releases the request and
 * returns an exit code. After a failure the array stays open, so that no parser takes it as whole.
 */
int listing_print(json_object *request, const struct view *view);

#endif
