#include "daemon/config/spelling.h"

#include "daemon/config/values.h"

#include <ctype.h>

/* The Levenshtein distance, without regard to letter case or to the kind of separator. */
static size_t distance(const char *typed, const char *name)
{
    size_t row[KEY_NAME_MAX + 1];
    size_t length = strlen(name);

    for (size_t j = 0; j <= KEY_NAME_MAX; j++)
        row[j] = j;
    for (; *typed != '\0'; typed++) {
        int letter = *typed == '-' || *typed == ' ' ? '_' : tolower((unsigned char)*typed);
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (letter != name[j - 1]);
            size_t shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[length];
}

bool spelling_find(const char *written, const char *(*name_of)(size_t index), const char *manual,
                   size_t *index, struct problem *problem)
{
    size_t least = SIZE_MAX, nearest = 0;
    char name[VALUE_SIZE];

    value_unquote(written, name);
    for (size_t i = 0; name_of(i) != NULL; i++) {
        size_t edits = distance(name, name_of(i));

        if (edits < least) {
            least = edits;
            nearest = i;
        }
    }
    *index = nearest;
    if (least == 0)
        return true;
    if (least <= strlen(name_of(nearest)) / 2)
        return problem_set(problem, "unknown setting \"%s\"; did you mean %s?", SHOWN(name),
                           name_of(nearest));
    return problem_set(problem, "unknown setting \"%s\"; %s lists them all", SHOWN(name), manual);
}
