#include "daemon/config/allowlist.h"

#include "daemon/config/values.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

enum {
    LOOKUP_SIZE_MAX = 16 << 20, /* a group's entry lists all its members */
};

static const char separators[] = ", ";

static const char *allowlist_setting(enum id_kind kind)
{
    return kind == ID_USER ? "allow_users" : "allow_groups";
}

static bool refuse_length(enum id_kind kind, struct problem *problem)
{
    return problem_set(problem, "%s has room for %d; put them in one group",
                       allowlist_setting(kind), SETTINGS_IDS_MAX);
}

/* Records that an entry was written once more, as repeat. */
static void merge_entry(struct allowlist *allowlist, struct allowlist_entry *entry,
                        const struct allowlist_entry *repeat)
{
    unsigned old = entry->phrase;

    entry->stands_alone |= repeat->stands_alone;
    if (repeat->phrase == 0)
        return;
    entry->phrase = repeat->phrase;
    for (size_t i = 0; old != 0 && i < allowlist->count; i++) {
        if (allowlist->entries[i].phrase == old)
            allowlist->entries[i].phrase = repeat->phrase;
    }
}

static bool add_entry(struct allowlist *allowlist, struct allowlist_entry entry, const char *name,
                      size_t length, struct problem *why)
{
    if (length == 0 || length >= sizeof entry.name)
        return problem_set(why, "a name has 1 to %d bytes", ALLOWLIST_NAME_SIZE - 1);
    memcpy(entry.name, name, length);
    entry.stands_alone = entry.phrase == 0;
    entry.error = value_count(entry.name, &entry.id) ? 0 : -EINPROGRESS;
    for (size_t i = 0; i < allowlist->count; i++) {
        if (allowlist->entries[i].kind == entry.kind &&
            strcmp(allowlist->entries[i].name, entry.name) == 0) {
            merge_entry(allowlist, &allowlist->entries[i], &entry);
            return true;
        }
    }
    if (allowlist->count == ALLOWLIST_ENTRIES_MAX)
        return refuse_length(entry.kind, why);
    allowlist->entries[allowlist->count++] = entry;
    return true;
}

static void remove_kind(struct allowlist *allowlist, enum id_kind kind)
{
    size_t kept = 0;

    for (size_t i = 0; i < allowlist->count; i++) {
        if (allowlist->entries[i].kind != kind)
            allowlist->entries[kept++] = allowlist->entries[i];
    }
    allowlist->count = kept;
}

/*
 * Whether the text between a value's outer quotes is a list and not one name. No name has a comma
 * or a quoted word in it, or consists of numbers.
 */
static bool is_list(const char *text)
{
    return strchr(text, ',') != NULL || is_quote(text[0]) || strstr(text, " \"") != NULL ||
           strstr(text, " '") != NULL || text[strspn(text, "0123456789 ")] == '\0';
}

/*
 * In a list that has quotes around all of it: whether the name at start continues past the space at
 * end. It does unless a comma or a quote follows, or the space is between numbers.
 */
static bool name_continues(const char *start, const char *end)
{
    if (*end != ' ' || end[1] == ',' || is_quote(end[1]))
        return false;
    return start + strspn(start, "0123456789 ") < end + 1 + strcspn(end + 1, separators);
}

bool allowlist_add(struct allowlist *allowlist, enum id_kind kind, const char *text, unsigned line,
                   struct problem *why)
{
    struct allowlist_entry entry = {.kind = kind, .line = line};
    char bare[VALUE_SIZE];
    bool wrapped = value_unquote(text, bare);

    if (bare[0] == '\0')
        remove_kind(allowlist, kind);
    if (wrapped && !is_list(bare))
        return add_entry(allowlist, entry, bare, strlen(bare), why);
    for (const char *at = bare; *(at += strspn(at, separators)) != '\0';) {
        bool quoted = is_quote(*at);
        const char *start = at + quoted;
        const char *end = quoted ? strchr(start, *at) : start + strcspn(start, separators);
        bool has_next; /* only a space parts this word from the next */

        if (end == NULL)
            return problem_set(why, "close the quote");
        while (wrapped && !quoted && name_continues(start, end))
            end += 1 + strcspn(end + 1, separators);
        has_next = !quoted && *end == ' ' && end[1] != ',' && !is_quote(end[1]);
        if (has_next && entry.phrase == 0)
            entry.phrase = ++allowlist->phrase_count;
        if (!add_entry(allowlist, entry, start, (size_t)(end - start), why))
            return false;
        if (!has_next)
            entry.phrase = 0;
        at = end + quoted;
    }
    return true;
}

void allowlist_look_up(struct allowlist_entry *entry)
{
    int error = ERANGE;

    for (size_t size = 4096; error == ERANGE && size <= LOOKUP_SIZE_MAX; size *= 4) {
        struct passwd user, *found_user = NULL;
        struct group group, *found_group = NULL;
        char *buffer = malloc(size);

        if (buffer == NULL)
            error = ENOMEM;
        else if (entry->kind == ID_USER)
            error = getpwnam_r(entry->name, &user, buffer, size, &found_user);
        else
            error = getgrnam_r(entry->name, &group, buffer, size, &found_group);
        free(buffer);
        if (found_user != NULL || found_group != NULL) {
            entry->id = found_user != NULL ? user.pw_uid : group.gr_gid;
            entry->error = 0;
            return;
        }
    }
    entry->error = error == 0 ? -ENOENT : -error;
}

static bool is_in_doubt(const struct allowlist *allowlist, const struct allowlist_entry *entry)
{
    for (size_t i = 0; !entry->stands_alone && i < allowlist->count; i++) {
        if (allowlist->entries[i].phrase == entry->phrase && allowlist->entries[i].error != 0)
            return true;
    }
    return false;
}

bool allowlist_apply(const struct allowlist *allowlist, struct settings *settings,
                     struct problem *problem)
{
    bool fits = true;

    settings->allow_users.count = settings->allow_groups.count = 0;
    for (const struct allowlist_entry *entry = allowlist->entries;
         entry < allowlist->entries + allowlist->count; entry++) {
        struct id_list *list =
            entry->kind == ID_USER ? &settings->allow_users : &settings->allow_groups;

        if (entry->error != 0 || is_in_doubt(allowlist, entry) || id_list_has(list, entry->id))
            continue;
        if (list->count < SETTINGS_IDS_MAX)
            list->ids[list->count++] = entry->id;
        else
            fits = refuse_length(entry->kind, problem);
    }
    return fits;
}

const struct allowlist_entry *allowlist_first_unknown(const struct allowlist *allowlist)
{
    for (size_t i = 0; i < allowlist->count; i++) {
        if (allowlist->entries[i].error != 0)
            return &allowlist->entries[i];
    }
    return NULL;
}

bool allowlist_explain(const struct allowlist_entry *entry, const char *path,
                       struct problem *problem)
{
    const char *noun = entry->kind == ID_USER ? "user" : "group";
    const char *setting = allowlist_setting(entry->kind);

    if (entry->error != -ENOENT)
        problem_set(problem, "%s: cannot look up the %s \"%s\" (%s); give its number", setting,
                    noun, SHOWN(entry->name),
                    entry->error == -EINPROGRESS ? "the user database has not answered"
                                                 : strerror(-entry->error));
    else
        problem_set(problem, "%s: there is no %s \"%s\"; %s", setting, noun, SHOWN(entry->name),
                    strchr(entry->name, ' ') != NULL
                        ? "a quoted name is one name, so put commas between several"
                    : entry->phrase != 0
                        ? "put quotes around a name that has a space, and commas between names"
                        : "create it, remove it, or give its number");
    return problem_locate(problem, path, entry->line);
}
