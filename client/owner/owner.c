#include "client/owner/owner.h"

#include "client/owner/resource.h"
#include "client/pool/hold.h"
#include "client/pool/shrink.h"
#include "client/xid/snapshot.h"
#include "client/xid/xid.h"

#include <stdlib.h>

enum {
    MAX_DEPTH = 1000000,
    SPARE_OWNERS = 64,
};

static void owner_init(hf_owner *owner, hf_session *s, hf_owner *parent)
{
    owner->session = s;
    owner->parent = parent;
    owner->depth = parent != NULL ? parent->depth + 1 : 0;
    owner->resumers = 0;
    owner->is_transaction = owner->has_ended = false;
    list_init(&owner->locks->holds);
    list_init(&owner->children);
    list_init(&owner->snapshots);
    resources_init(&owner->resources);
}

static void make_current(hf_session *s, hf_owner *owner)
{
    s->current = owner;
    s->current_locks = owner->locks;
}

void owners_init(hf_session *s)
{
    s->root.locks = &s->root_locks;
    owner_init(&s->root, s, NULL);
    memcpy(s->root.name, "session", sizeof "session");
    make_current(s, &s->root);
}

ALWAYS_INLINE hf_status owner_new(hf_owner *parent, hf_owner **out)
{
    hf_session *s = parent->session;
    hf_owner *owner = s->spare_owners;

    if (parent->depth == MAX_DEPTH)
        return fail(s, HF_FULL, "transactions and owners nest %d deep at most: end some first",
                    MAX_DEPTH);
    if (owner != NULL) {
        s->spare_owners = owner->parent;
        s->spare_owner_count--;
    } else {
        struct holdset *locks = malloc(sizeof *locks);

        owner = locks != NULL ? malloc(sizeof *owner) : NULL;
        if (owner == NULL) {
            free(locks);
            return fail_memory(s);
        }
        owner->locks = locks;
    }
    owner_init(owner, s, parent);
    list_push(&parent->children, &owner->sibling);
    *out = owner;
    return HF_OK;
}

static void owner_free(hf_owner *owner)
{
    free(owner->locks);
    free(owner);
}

static inline void owner_recycle(hf_session *s, hf_owner *owner)
{
    if (s->spare_owner_count == SPARE_OWNERS) {
        owner_free(owner);
        return;
    }
    owner->parent = s->spare_owners;
    s->spare_owners = owner;
    s->spare_owner_count++;
}

/*
 * Drops a transaction's reference to the owner that it resumes. Returns that owner or, if it has
 * ended, its nearest ancestor that has not.
 */
ALWAYS_INLINE hf_owner *resume(hf_session *s, hf_owner *owner)
{
    bool drops_reference = true;

    for (hf_owner *next;; owner = next) {
        next = owner->parent;
        if (drops_reference)
            owner->resumers--;
        if (!owner->has_ended)
            return owner;
        /* An ended owner goes with its last reference, and its own to the next goes with it. */
        drops_reference = drops_reference && owner->resumers == 0;
        if (drops_reference)
            owner_recycle(s, owner);
    }
}

/* Children come before tsuccessor parent, the newest first. */
static hf_owner *first_below(hf_owner *owner)
{
    while (!list_is_empty(&owner->children))
        owner = CONTAINER_OF(owner->children.next, hf_owner, sibling);
    return owner;
}

static hf_owner *next_below(const hf_owner *top, const hf_owner *owner)
{
    if (owner == top)
        return NULL;
    if (owner->sibling.next == &owner->parent->children)
        return owner->parent;
    return first_below(CONTAINER_OF(owner->sibling.next, hf_owner, sibling));
}

static void release_phase(hf_session *s, hf_owner *top, hf_phase phase, bool commit)
{
    for (hf_owner *owner = first_below(top); owner != NULL; owner = next_below(top, owner)) {
        if (resources_are_unused(&owner->resources))
            continue;
        session_set_gate(s, GATE_CALLBACK, true);
        resources_release(&owner->resources, phase, commit);
        session_set_gate(s, GATE_CALLBACK, false);
    }
}

static bool may_use_table(const hf_session *s)
{
    return !session_is_forked(s) && !session_is_lost(s);
}

/* Transfers an owner's locks to its successor or, if that is the root, releases them. */
static void release_own_locks(hf_session *s, hf_owner *owner, hf_owner *successor, bool in_table)
{
    if (successor != &s->root)
        holds_transfer(s, &owner->locks, &successor->locks);
    else
        holds_release(s, owner->locks, in_table);
}

static void release_locks(hf_session *s, hf_owner *top, bool commit)
{
    bool in_table = may_use_table(s);

    for (hf_owner *owner = first_below(top); owner != NULL; owner = next_below(top, owner))
        release_own_locks(s, owner, commit ? top->parent : &s->root, in_table);
    if (in_table)
        pool_shrink_if_due(s);
}

/* Frees an owner's subtree, which holds nothing any more. The session's own stays. */
static void free_below(hf_session *s, hf_owner *top)
{
    hf_owner *successor = top != &s->root ? top->parent : top;

    if (top != successor)
        list_remove(&top->sibling);
    for (hf_owner *owner = first_below(top), *next; owner != NULL; owner = next) {
        next = next_below(top, owner);
        if (!list_is_empty(&owner->snapshots))
            snapshots_release(&owner->snapshots);
        if (owner->resources.table != NULL)
            resources_deinit(&owner->resources);
        if (owner == s->current)
            s->current = successor;
        if (owner != successor && owner->resumers > 0) {
            owner->has_ended = true;
            owner->parent = successor;
            successor->resumers++;
        } else if (owner != successor) {
            owner_recycle(s, owner);
        }
    }
    make_current(s, s->current);
}

static void owner_end(hf_session *s, hf_owner *top, enum ending ending)
{
    bool commit = ending == END_COMMIT;

    if (ending != END_SILENTLY)
        release_phase(s, top, HF_BEFORE_LOCKS, commit);
    release_locks(s, top, commit);
    if (ending != END_SILENTLY)
        release_phase(s, top, HF_AFTER_LOCKS, commit);
    free_below(s, top);
}

/*
 * A short cut for the usual transaction, which has no children or resources, and which no other
 * resumes. For any other it does nothing and returns false.
 */
static bool end_if_plain(hf_session *s, hf_owner *owner, enum ending ending)
{
    if (!list_is_empty(&owner->children) || !resources_are_unused(&owner->resources) ||
        owner->resumers > 0)
        return false;
    release_own_locks(s, owner, ending == END_COMMIT ? owner->parent : &s->root, true);
    pool_shrink_if_due(s);
    if (!list_is_empty(&owner->snapshots))
        snapshots_release(&owner->snapshots);
    list_remove(&owner->sibling);
    owner_recycle(s, owner);
    return true;
}

/* The id finishes before anything is released, so whoever gets a lock next sees the outcome. */
static void transaction_end(hf_session *s, enum ending ending, bool in_table)
{
    hf_owner *transaction = s->transaction;
    hf_owner *back_to = transaction->resume;

    xids_end_transaction(s, transaction, ending == END_COMMIT, in_table);
    s->transaction = transaction->parent != &s->root ? transaction->parent : NULL;
    if (!in_table || !end_if_plain(s, transaction, ending))
        owner_end(s, transaction, ending);
    make_current(s, resume(s, back_to));
}

void owners_deinit(hf_session *s, enum ending ending)
{
    /* The transactions end as one subtree, so that each phase covers all that the session has. */
    while (s->transaction != NULL) {
        hf_owner *transaction = s->transaction;

        if (transaction->parent == &s->root)
            xids_end_transaction(s, transaction, false, may_use_table(s));
        s->transaction = transaction->parent != &s->root ? transaction->parent : NULL;
        resume(s, transaction->resume);
    }
    owner_end(s, &s->root, ending);
    for (hf_owner *owner = s->spare_owners, *next; owner != NULL; owner = next) {
        next = owner->parent;
        owner_free(owner);
    }
}

hf_status hf_begin(hf_session *s)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    hf_owner *transaction = NULL;

    if (status == HF_OK)
        status = owner_new(s->transaction != NULL ? s->transaction : &s->root, &transaction);
    if (transaction == NULL)
        return status;
    memcpy(transaction->name, "transaction", sizeof "transaction");
    transaction->is_transaction = true;
    transaction->xid = 0;
    transaction->first_inner = s->xids.inner_count;
    transaction->resume = s->current;
    s->current->resumers++;
    s->transaction = transaction;
    make_current(s, transaction);
    return HF_OK;
}

/* Owners end even when the table is lost. */
static hf_status admit_ending(hf_session *s, bool *may_end)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);

    if (unlikely(status == HF_LOST) && (s->gates & GATE_PENDING))
        hf_finish(s);
    *may_end = status == HF_OK || status == HF_LOST;
    return status;
}

static hf_status end_innermost(hf_session *s, enum ending ending)
{
    bool may_end;
    hf_status status = admit_ending(s, &may_end);

    if (!may_end)
        return status;
    if (s->transaction == NULL)
        return status != HF_OK ? status
                               : fail(s, HF_STATE, "no transaction is open: call hf_begin first");
    transaction_end(s, ending, status == HF_OK);
    return status == HF_OK ? status : fail_lost(s);
}

hf_status hf_commit(hf_session *s)
{
    return end_innermost(s, END_COMMIT);
}

hf_status hf_abort(hf_session *s)
{
    return end_innermost(s, END_ABORT);
}

hf_owner *hf_owner_current(hf_session *s)
{
    return s != NULL ? s->current : NULL;
}

hf_status hf_owner_create(hf_owner *parent, const char *name, hf_owner **out)
{
    hf_session *s = parent != NULL ? parent->session : NULL;
    hf_owner *owner = NULL;
    hf_status status;

    if (parent == NULL || out == NULL)
        return fail(s, HF_INVALID, "the parent or out is NULL: hf_owner_current gives a parent");
    status = session_admit(s, GATE_CALLBACK);
    if (status == HF_OK)
        status = owner_new(parent, &owner);
    if (owner == NULL)
        return status;
    text_escape(owner->name, sizeof owner->name, name,
                name != NULL ? strnlen(name, sizeof owner->name) : 0);
    *out = owner;
    return HF_OK;
}

hf_status hf_owner_switch(hf_session *s, hf_owner *owner)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status != HF_OK)
        return status;
    if (owner == NULL || owner->session != s)
        return fail(s, HF_INVALID,
                    "the owner is NULL or another session's: pass one of this one's");
    make_current(s, owner);
    return HF_OK;
}

hf_status hf_owner_end(hf_owner *owner, bool commit)
{
    hf_session *s;
    hf_status status;
    bool may_end;

    if (owner == NULL)
        return fail(NULL, HF_INVALID, "the owner is NULL: pass one from hf_owner_create");
    s = owner->session;
    status = admit_ending(s, &may_end);
    if (!may_end)
        return status;
    if (owner == &s->root || owner->is_transaction)
        return fail(s, HF_INVALID,
                    "hf_owner_end is for owners from hf_owner_create: end a transaction with "
                    "hf_commit or hf_abort, and the session with hf_disconnect");
    owner_end(s, owner, commit ? END_COMMIT : END_ABORT);
    return status == HF_OK ? status : fail_lost(s);
}
