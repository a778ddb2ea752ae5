/* hf_sem_release. */
#include "client/pool/permit.h"
#include "client/pool/shrink.h"

static NOINLINE hf_status fail_not_held(hf_session *s, struct named_key key, uint32_t permit,
                                        const struct entry *entry)
{
    char phrase[KEY_PHRASE_SIZE];

    key_phrase(key.key, key.name, phrase);
    if (entry == NULL)
        return fail(s, HF_NOT_HELD,
                    "this session does not hold permit %u of semaphore %s: pass a number that "
                    "hf_sem_acquire gave",
                    permit, phrase);
    return fail(s, HF_NOT_HELD, "another owner of this session holds permit %u of semaphore %s: %s",
                permit, phrase,
                entry->hold.set == &s->root_locks
                    ? "it is in session scope, so release it with HF_SESSION"
                    : "it goes when that transaction or owner ends, or by hf_sem_release without "
                      "HF_SESSION while that one is current");
}

hf_status hf_sem_release(hf_session *s, hf_key public_key, uint32_t permit, unsigned flags)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    struct named_key key;
    struct entry **link;
    struct entry *entry;

    if (unlikely(status != HF_OK))
        return status;
    if (unlikely(flags & ~HF_SESSION))
        return fail_flags(s, "hf_sem_release", flags & ~HF_SESSION, "only HF_SESSION");
    if (unlikely(!key_convert(s, public_key, &key)))
        return fail_key(s, public_key);
    link = permit_search(s, key, permit);
    entry = *link;
    if (unlikely(entry == NULL ||
                 entry->hold.set != (flags & HF_SESSION ? &s->root_locks : s->current_locks)))
        return fail_not_held(s, key, permit, entry);
    list_remove(&entry->hold.link);
    entry->hold.set = NULL;
    permit_release(s, entry, link);
    pool_shrink_if_due(s);
    return HF_OK;
}
