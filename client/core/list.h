/* A circular, doubly linked, intrusive list. The head is a link that is in no item. */
#ifndef CLIENT_CORE_LIST_H
#define CLIENT_CORE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *prev, *next;
};

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void list_init(struct link *head)
{
    head->prev = head->next = head;
}

static inline bool list_is_empty(const struct link *head)
{
    return head->next == head;
}

/* Adds an item at the front, so a list runs from newest to oldest. */
static inline void list_push(struct link *head, struct link *item)
{
    struct link *next = head->next;

    item->prev = head;
    item->next = next;
    next->prev = item;
    head->next = item;
}

static inline void list_remove(const struct link *item)
{
    struct link *prev = item->prev;
    struct link *next = item->next;

    prev->next = next;
    next->prev = prev;
}

/* Puts another item in the place of one. */
static inline void list_replace(const struct link *item, struct link *other)
{
    *other = *item;
    other->prev->next = other;
    other->next->prev = other;
}

#endif
