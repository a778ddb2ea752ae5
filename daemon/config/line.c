#include "daemon/config/line.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* common in what is pasted from a page */

static bool starts_with(const char *text, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);

    return (size_t)(end - text) >= length && memcmp(text, prefix, length) == 0;
}

/* The bytes in the blank at text, or 0 if there is none. */
static size_t blank_size(const char *text, const char *end)
{
    if (starts_with(text, end, NO_BREAK_SPACE))
        return strlen(NO_BREAK_SPACE);
    return *text != '\0' && strchr(" \t\f\v", *text) != NULL;
}

/*
 * Judges whether the comment at at, which follows a semicolon, is more of a list. Two words with
 * only blanks between them are taken for prose.
 */
static enum line_doubt judge_comment(const char *at, const char *end, bool touches_value)
{
    bool has_word = false, after_word = false, gap = false;

    while (at < end && *at != '#') {
        size_t blank = blank_size(at, end);

        if (blank == 0 && (*at == ',' || *at == ';'))
            after_word = false;
        else if (blank == 0 && after_word && gap)
            return touches_value ? DOUBT_SLIGHT : DOUBT_NONE;
        else if (blank == 0)
            has_word = after_word = true;
        gap = blank > 0;
        at += gap ? blank : 1;
    }
    if (!has_word)
        return DOUBT_NONE;
    return touches_value ? DOUBT_STRONG : DOUBT_SLIGHT;
}

/* A quote opens only where a word begins, so the one in o'brien is a letter. */
static bool begins_word(const char *text, size_t length)
{
    return length == 0 || strchr(" ,=:\"'", text[length - 1]) != NULL;
}

/* Copies what comes before the comment to line->text. */
static bool copy_content(const char *at, const char *end, struct line *line,
                         struct problem *problem)
{
    size_t length = 0;
    char quote = '\0';
    bool gap = false;

    while (at < end && (quote != '\0' || (*at != '#' && *at != ';'))) {
        size_t blank = blank_size(at, end);

        if (starts_with(at, end, BYTE_ORDER_MARK)) {
            at += strlen(BYTE_ORDER_MARK);
            continue;
        }
        if (blank > 0) {
            at += blank;
            gap = length > 0;
            continue;
        }
        if (*at == '\0' || (length == 0 && (unsigned char)*at >= 0xfe))
            return problem_set(problem, "this is not UTF-8 text; save the file as UTF-8");
        if (length + gap >= sizeof line->text - 1)
            return problem_set(problem,
                               "the line is longer than %zu bytes; to continue a list, repeat its "
                               "setting on the next line",
                               sizeof line->text - 1);
        if (gap)
            line->text[length++] = ' ';
        gap = false;
        if (*at == quote)
            quote = '\0';
        else if (quote == '\0' && is_quote(*at) && begins_word(line->text, length))
            quote = *at;
        line->text[length++] = *at++;
    }
    line->text[length] = '\0';
    line->doubt = at < end && *at == ';' ? judge_comment(at + 1, end, !gap) : DOUBT_NONE;
    return true;
}

bool line_read(const char **next, const char *end, struct line *line, struct problem *problem)
{
    const char *start = *next, *stop = start;
    char *sign;

    while (stop < end && *stop != '\n' && *stop != '\r')
        stop++;
    *next = stop + (stop < end) + starts_with(stop, end, "\r\n");
    line->key = line->value = NULL;
    if (!copy_content(start, stop, line, problem))
        return false;
    if (line->text[0] == '\0')
        return true;
    if (line->text[0] == '[')
        return problem_set(problem, "the file has no sections; remove \"%s\"", SHOWN(line->text));
    sign = strpbrk(line->text, "=:");
    if (sign == NULL)
        return problem_set(problem, "\"%s\" has no \"=\"; write KEY = VALUE", SHOWN(line->text));
    line->key = line->text;
    line->value = sign + 1 + (sign[1] == ' ');
    if (sign > line->text && sign[-1] == ' ')
        sign--;
    *sign = '\0';
    return true;
}
