/*
 * The messages on the daemon's SOCK_SEQPACKET socket. A connection carries one request, and then
 * any number of MESSAGE_ROWS and one MESSAGE_RESULT back. The connection of a process's first
 * session then stays open, so that its end tells the daemon when to look for a death. Only
 * MESSAGE_LEFT travels on it.
 */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include <stddef.h>
#include <stdint.h>

#define PROTOCOL_MAGIC UINT32_C(0x50464448) /* "HDFP" */

enum {
    PROTOCOL_VERSION = 1,
    MESSAGE_TEXT_MAX = 32768, /* holds one 4096-byte name, escaped for JSON or in hex */
    MESSAGE_FDS_MAX = 2,
};

enum message_type {
    /*
     * Opens a session. layout; value: enum hello_flag; text: the label, and perhaps a NUL and then,
     * as its last bytes, a struct hello_details. Result: session; value: the slot, and WELCOME_
     * flags; two descriptors: the table, and the liveness file with the session's byte locked.
     */
    MESSAGE_HELLO = 1,
    /* table, session. Result: a descriptor that locks the session's keep byte. */
    MESSAGE_KEEP = 2,
    /* table, session; value: the least transaction id to give from now on. */
    MESSAGE_ADVANCE = 3,
    /* A listing or an operator's command. text: a JSON object with a "command". */
    MESSAGE_QUERY = 4,
    /* text: the next piece of a query's output. */
    MESSAGE_ROWS = 5,
    /* status; text: on failure, its cause and remedy. */
    MESSAGE_RESULT = 6,
    /* session; value: its slot, or 0. It has unlocked its byte; its siblings go on. No answer. */
    MESSAGE_LEFT = 7,
};

/* A daemon ignores those that it does not know. */
enum hello_flag {
    HELLO_RELEASE_0_2 = 1, /* the library follows release 0.2's rules in the table */
    /* The process has sessions in head.table, and has drawn head.session and locked its byte. */
    HELLO_SIBLING = 2,
    HELLO_NESTED = 4,
    HELLO_DETACHED = 8,
};

struct hello_details {
    uint64_t sibling_group;                /* with HELLO_SIBLING */
    uint64_t parent_table, parent_session; /* with HELLO_NESTED */
};

/* Above the slot, in the answer to HELLO_RELEASE_0_2. */
#define WELCOME_RELEASE_0_2 (UINT64_C(1) << 32) /* the daemon knows all the flags above */
#define WELCOME_SIBLING (UINT64_C(1) << 33)     /* admitted as one, so no descriptors come */
#define WELCOME_KEEP_SOCKET (UINT64_C(1) << 34) /* this connection replaces the siblings' own */

/* The numbers are those of hf_status. */
enum message_status {
    MESSAGE_OK = 0,
    MESSAGE_NOT_FOUND = 7,
    MESSAGE_INVALID = 8,
    MESSAGE_STATE = 9,
    MESSAGE_FULL = 10,
    MESSAGE_UNAVAILABLE = 12,
    MESSAGE_DENIED = 13,
    MESSAGE_VERSION = 14,
    MESSAGE_LOST = 16,
};

/* magic and version keep their places in every version. Unused fields are zero. */
struct message_head {
    uint32_t magic;
    uint16_t version;
    uint16_t type;
    uint32_t status;
    uint32_t layout; /* the sender's TABLE_LAYOUT_VERSION */
    uint64_t table;  /* the table's id */
    uint64_t session;
    uint64_t value;
    uint32_t text_length;
    uint32_t reserved;
};

_Static_assert(sizeof(struct message_head) == 48, "the head is part of the protocol");

/* On the wire, text has text_length bytes. In memory a NUL follows them. */
struct message {
    struct message_head head;
    char text[MESSAGE_TEXT_MAX + 1];
};

/* A head of this version, with all else zero. */
struct message_head message_head_for(enum message_type type);

/*
 * Checks the size bytes that were received into message, and ends its text with a NUL. Returns 0,
 * -EPROTONOSUPPORT for another version (head.version says which) or -EBADMSG.
 */
int message_parse(struct message *message, size_t size);

#endif
