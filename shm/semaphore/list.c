#include "shm/semaphore/list.h"

static uint32_t *first_of(struct semaphore *semaphore, const struct semaphore_record *record)
{
    return GET(record->mode) == MODE_PERMIT ? &semaphore->permits : &semaphore->requests;
}

void semaphore_find(struct semaphore *semaphore, struct latch *latch, uint32_t index)
{
    const struct record *model = &latch->table->records[index];
    struct key key = record_key(model);
    size_t length = key_name_length(key);

    *semaphore = (struct semaphore){.latch = latch, .records = latch->table->records};
    for (uint32_t at = latch->head; at != 0;) {
        const struct semaphore_record *first = semaphore_at(semaphore, at);

        if (GET(first->key_lo) == key.lo && GET(first->key_hi) == key.hi &&
            (length == 0 ||
             name_cells_equal(latch->table, GET(first->name), GET(model->name), length)))
            *first_of(semaphore, first) = at;
        at = GET(first->chain);
    }
}

/* The prev of a record that is not linked may name anything, but nothing there leads back to it. */
bool semaphore_list_has(struct semaphore *semaphore, uint32_t index)
{
    const struct semaphore_record *record = semaphore_known(semaphore, index);
    const struct record *before;

    if (*first_of(semaphore, record) == index)
        return true;
    before = table_record(semaphore->latch->table, GET(record->prev));
    return before != NULL && GET(before->next) == index;
}

/* Commits: the link that led to the list that began with old now leads to new. */
static void redirect(const struct semaphore *semaphore, uint32_t old, uint32_t new)
{
    struct semaphore_record *before = NULL;

    /* A chain that ends too soon leads to record 0, which retires the table. */
    for (uint32_t at = semaphore->latch->head; at != old; at = GET(before->chain)) {
        before = semaphore_at(semaphore, at);
        if (semaphore->latch->steps_left == 0)
            return;
    }
    if (before == NULL)
        latch_set_head(semaphore->latch, new);
    else
        RELEASE(before->chain, new); /* after the record, for a repair and for peek.c */
}

/* Commits another record as the first of a list. */
static void replace_first(const struct semaphore *semaphore, uint32_t *first, uint32_t index)
{
    const struct semaphore_record *old = semaphore_known(semaphore, *first);
    struct semaphore_record *new = semaphore_at(semaphore, index);

    SET(new->chain, GET(old->chain));
    SET(new->prev, GET(old->prev));
    SET(new->summary, GET(old->summary));
    redirect(semaphore, *first, index);
    if (semaphore->latch->steps_left > 0)
        *first = index;
}

/* The record whose prev names the one ahead of next. At the end of a list that is the first. */
static inline struct semaphore_record *follower(const struct semaphore *semaphore, uint32_t next,
                                                uint32_t first)
{
    return next != 0 ? semaphore_at(semaphore, next) : semaphore_known(semaphore, first);
}

void semaphore_link(struct semaphore *semaphore, uint32_t index, uint32_t successor)
{
    struct semaphore_record *record = semaphore_known(semaphore, index);
    uint32_t *first = first_of(semaphore, record);
    struct semaphore_record *after;

    SET(record->next, successor);
    if (*first == 0) {
        SET(record->chain, semaphore->latch->head);
        SET(record->prev, index);
        SET(record->summary, 0);
        latch_set_head(semaphore->latch, index);
        *first = index;
        return;
    }
    after = follower(semaphore, successor, *first);
    if (successor == *first) {
        replace_first(semaphore, first, index);
    } else {
        SET(record->prev, GET(after->prev));
        RELEASE(semaphore_at(semaphore, GET(after->prev))->next, index); /* commits, as redirect */
    }
    IN_CASE_OF_DEATH();
    SET(after->prev, index);
}

void semaphore_unlink(struct semaphore *semaphore, uint32_t index)
{
    const struct semaphore_record *record = semaphore_known(semaphore, index);
    uint32_t *first = first_of(semaphore, record);
    uint32_t before = GET(record->prev);
    uint32_t next = GET(record->next);

    if (*first != index) {
        RELEASE(semaphore_at(semaphore, before)->next, next); /* commits, as redirect */
        SET(follower(semaphore, next, *first)->prev, before);
    } else if (next != 0) {
        replace_first(semaphore, first, next);
    } else {
        redirect(semaphore, index, GET(record->chain));
        *first = 0;
    }
    IN_CASE_OF_DEATH();
}

void semaphore_relink(struct semaphore *semaphore, uint32_t old, uint32_t new)
{
    const struct semaphore_record *from = semaphore_known(semaphore, old);
    struct semaphore_record *to = semaphore_known(semaphore, new);
    uint32_t *first = first_of(semaphore, from);
    uint32_t next = GET(from->next);

    SET(to->next, next);
    if (*first == old) {
        replace_first(semaphore, first, new);
    } else {
        SET(to->prev, GET(from->prev));
        RELEASE(semaphore_at(semaphore, GET(from->prev))->next, new); /* commits, as redirect */
    }
    IN_CASE_OF_DEATH();
    SET(follower(semaphore, next, *first)->prev, new);
}
