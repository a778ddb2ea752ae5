/* The users and groups in allow_users and allow_groups, as written, and their ids once known. */
#ifndef DAEMON_CONFIG_ALLOWLIST_H
#define DAEMON_CONFIG_ALLOWLIST_H

#include "daemon/base/problem.h"
#include "daemon/config/settings.h"

enum id_kind {
    ID_USER,
    ID_GROUP,
};

enum {
    ALLOWLIST_NAME_SIZE = 256,
    /* Two lists, in which each id may be given both by name and by number. */
    ALLOWLIST_ENTRIES_MAX = 4 * SETTINGS_IDS_MAX,
};

struct allowlist_entry {
    char name[ALLOWLIST_NAME_SIZE];
    enum id_kind kind;
    unsigned line; /* of the file, or 0 for --set */
    int error;     /* 0 once id is known, -EINPROGRESS before any answer, -ENOENT, or another */
    uint32_t id;
    /*
     * Words with only spaces between them, such as domain users, are a phrase: they may have been
     * meant as one name. Entries of one phrase share this number, as do those of two phrases with a
     * word in common. It is 0 for an entry that is in none.
     */
    unsigned phrase;
    bool stands_alone; /* it was also written outside any phrase */
};

/* Start with all zero. */
struct allowlist {
    size_t count;
    unsigned phrase_count;
    struct allowlist_entry entries[ALLOWLIST_ENTRIES_MAX];
};

/* Adds the list in text, which still has any quotes around it. An empty one empties that kind. */
bool allowlist_add(struct allowlist *allowlist, enum id_kind kind, const char *text, unsigned line,
                   struct problem *why);

/* Asks the user database for an entry's id. That may take minutes if a server is down. */
void allowlist_look_up(struct allowlist_entry *entry);

/*
 * Stores the ids that are known in the two lists, except those of a phrase that has an unknown
 * word. False if some found no room.
 */
bool allowlist_apply(const struct allowlist *allowlist, struct settings *settings,
                     struct problem *problem);

/* The first entry whose id is not known, or NULL. */
const struct allowlist_entry *allowlist_first_unknown(const struct allowlist *allowlist);

/* Says why an entry has no id, and the remedy. path is that of the file. Returns false. */
bool allowlist_explain(const struct allowlist_entry *entry, const char *path,
                       struct problem *problem);

#endif
