/* Setting and clearing by hand the mark that HF_ROBUST reports. */
#include "client/pool/pool.h"
#include "shm/lock/mark.h"

static hf_status admit_holder(hf_session *s, const char *call, hf_key public_key,
                              struct named_key *key)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    char phrase[KEY_PHRASE_SIZE];

    if (status != HF_OK)
        return status;
    if (!key_convert(s, public_key, key))
        return fail_key(s, public_key);
    if (cache_held_modes(s, *key) < mode_bit(MODE_EXCLUSIVE))
        return fail(s, HF_NOT_HELD, "%s needs %s held in HF_EXCLUSIVE or HF_ACCESS_EXCLUSIVE mode",
                    call, key_phrase(key->key, key->name, phrase));
    return HF_OK;
}

hf_status hf_mark_consistent(hf_session *s, hf_key public_key)
{
    struct named_key key = {0};
    hf_status status = admit_holder(s, "hf_mark_consistent", public_key, &key);

    if (status == HF_OK && mark_clear(&s->agent, key.key, key.name, NO_DEADLINE) == MARK_LATCHED)
        return fail_lost(s);
    return status;
}

/* The mark is a record of this session's until someone clears it, or the daemon takes it over. */
hf_status hf_mark_abandoned(hf_session *s, hf_key public_key)
{
    struct named_key key = {0};
    hf_status status = admit_holder(s, "hf_mark_abandoned", public_key, &key);
    struct entry *entry;
    enum mark_result found;

    if (status == HF_OK)
        status = pool_allow_mark(s);
    if (status == HF_OK)
        status = pool_prepare(s, key_name_length(key.key));
    if (status != HF_OK)
        return status;
    entry = pool_take(s, key, MODE_MARK);
    record_stamp(entry_record(s, entry));
    found = mark_set(&s->agent, entry->record, NO_DEADLINE);
    pool_return_later(s, entry);
    return found == MARK_LATCHED ? fail_lost(s) : HF_OK;
}
