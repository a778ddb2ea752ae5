/* The session's last failure. A refused lock only stores its facts; hf_errmsg puts them in words.
 */
#ifndef CLIENT_CORE_FAILURE_H
#define CLIENT_CORE_FAILURE_H

#include "client/holdfast.h"
#include "common/text.h"
#include "shm/lock/lock.h"

enum {
    FAILURE_NAME_BYTES = 512, /* of a name, in a message */
    KEY_PHRASE_SIZE = TEXT_ESCAPED_SIZE(FAILURE_NAME_BYTES) + 16,
};

struct failure {
    bool is_deferred; /* text has yet to be made from the facts */
    hf_status status;
    struct key key;
    unsigned mode; /* 0 for an extension lock */
    unsigned held; /* the session's modes on the key */
    int64_t timeout_ms;
    struct blocker blocker;
    unsigned char name[FAILURE_NAME_BYTES];
    char *text;  /* NULL, or short_text, until a message needs REPORT_SIZE bytes */
    size_t size; /* of text */
    char short_text[512];
};

void failure_deinit(struct failure *failure);

/* These return the status and keep errno. With no session, the message is the thread's. */
__attribute__((cold, format(printf, 3, 4))) hf_status fail(hf_session *s, hf_status status,
                                                           const char *format, ...);
__attribute__((cold)) hf_status fail_no_session(void);
__attribute__((cold)) hf_status fail_forked(hf_session *s);
__attribute__((cold)) hf_status fail_lost(hf_session *s);
__attribute__((cold)) hf_status fail_memory(hf_session *s);
__attribute__((cold)) hf_status fail_flags(hf_session *s, const char *call, unsigned flags,
                                           const char *allowed);
__attribute__((cold)) hf_status fail_timeout_value(hf_session *s, int64_t timeout_ms);

/* For what table_back returned. */
__attribute__((cold)) hf_status fail_backing(hf_session *s, int error);

/* A request that was not granted. blocker may be NULL. With HF_DEADLOCK, text has REPORT_SIZE
 * bytes. */
hf_status fail_request(hf_session *s, hf_status status, struct key key, const void *name,
                       unsigned mode, int64_t timeout_ms, const struct blocker *blocker);

/* A key for people: name "a", relation 1/2. */
char *key_phrase(struct key key, const void *name, char out[KEY_PHRASE_SIZE]);

enum {
    IDENTITY_PHRASE_SIZE = TEXT_ESCAPED_SIZE(LABEL_SIZE) + 64
};

/* session 7 (pid 1234, "worker") */
char *identity_phrase(const struct identity *who, char out[IDENTITY_PHRASE_SIZE]);

#endif
