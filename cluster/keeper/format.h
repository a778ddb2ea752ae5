/*
 * What holdfast keeps in etcd: version 1. It is permanent, since hosts of different releases share
 * a cluster.
 *
 *   PREFIX/hosts/HOST              v=1 ttl_ms=10000 name=web1
 *   PREFIX/locks/NAME/HOST-SERIAL  v=1 modes=127 try=1 busy=345
 *   PREFIX/waits/HOST              the host's report for the search for deadlocks
 *   PREFIX/tokens                  v=1 offset=2000000
 *
 * HOST is an incarnation: a random number, not 0, that a host draws for each term. SERIAL never
 * repeats within it. Both are 16 hexadecimal digits in lower case. NAME is the key's name, in which
 * "%", "/" and each byte outside "!" to "~" is "%" and two hexadecimal digits in upper case.
 *
 * A value is fields with a space between them. Numbers are decimal, "try" and "busy" may be left
 * out, and fields that a reader does not know are ignored. "v" changes only if that would be
 * unsafe.
 *
 *   ttl_ms  for how long the host's key must stay unchanged before another host may delete it
 *   modes   a set, with bit m - 1 for mode m
 *   try     the host will not wait for a key that is in use
 *   busy    refuses the conflicting tries behind this entry, up to this mod_revision
 *   offset  is added to an entry's create_revision in its tokens
 *
 * Any other key under PREFIX/locks/NAME/, and an entry whose value cannot be read, counts as
 * mode 8. A host whose value cannot be read is never evicted. All other keys are ignored.
 */
#ifndef CLUSTER_KEEPER_FORMAT_H
#define CLUSTER_KEEPER_FORMAT_H

#include "cluster/config/config.h"

enum {
    FORMAT_PATH_SIZE = CLUSTER_PREFIX_SIZE + 3 * CLUSTER_NAME_MAX + 64,
    FORMAT_VALUE_SIZE = 256,
};

enum path_kind {
    PATH_OTHER,
    PATH_HOST,
    PATH_ENTRY,
    PATH_REPORT,
    PATH_TOKENS,
};

/* Another program's entry has incarnation 0, and a hash of its last part as the serial. */
struct entry_id {
    uint64_t incarnation, serial;
};

struct path {
    enum path_kind kind;
    struct entry_id id; /* a host and a report have only the incarnation */
    size_t name_length;
    unsigned char name[CLUSTER_NAME_MAX];
};

struct entry_value {
    unsigned modes;
    bool is_try;
    int64_t busy;
};

struct host_value {
    uint32_t ttl_ms;           /* 0 if the value cannot be read */
    char name[HOST_NAME_SIZE]; /* safe to show */
};

struct path_text {
    char text[FORMAT_PATH_SIZE];
};

struct value_text {
    char text[FORMAT_VALUE_SIZE];
};

/* Each of these writes to out, and returns what it wrote. */
struct etcd_bytes format_root_path(struct path_text *out, const char *prefix);
struct etcd_bytes format_tokens_path(struct path_text *out, const char *prefix);
struct etcd_bytes format_host_path(struct path_text *out, const char *prefix, uint64_t incarnation);
struct etcd_bytes format_report_path(struct path_text *out, const char *prefix,
                                     uint64_t incarnation);
struct etcd_bytes format_queue_path(struct path_text *out, const char *prefix,
                                    const unsigned char *name, size_t length);
struct etcd_bytes format_entry_path(struct path_text *out, const char *prefix,
                                    const unsigned char *name, size_t length, struct entry_id id);
struct etcd_bytes format_entry_value(struct value_text *out, struct entry_value value);
struct etcd_bytes format_host_value(struct value_text *out, uint32_t ttl_ms, const char *name);
struct etcd_bytes format_number_value(struct value_text *out, const char *field, int64_t number);

void format_parse_path(struct etcd_bytes key, const char *prefix, struct path *out);

/* If it cannot be read, this gives mode 8 and false. */
bool format_parse_entry(struct etcd_bytes value, struct entry_value *out);
void format_parse_host(struct etcd_bytes value, struct host_value *out);

/* False unless the value is of version 1 and has that field, with a number from 0 to most. */
bool format_parse_number(struct etcd_bytes value, const char *field, int64_t most, int64_t *out);

static inline bool entry_id_equals(struct entry_id a, struct entry_id b)
{
    return a.incarnation == b.incarnation && a.serial == b.serial;
}

static inline bool entry_value_equals(struct entry_value a, struct entry_value b)
{
    return a.modes == b.modes && a.is_try == b.is_try && a.busy == b.busy;
}

#endif
