/* Arrays that grow. Running out of memory is remembered, so that it is checked for once. */
#ifndef CLUSTER_DEADLOCK_ARRAY_H
#define CLUSTER_DEADLOCK_ARRAY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define ARRAY(type)           \
    struct {                  \
        type *at;             \
        uint32_t count, room; \
    }

/* Appends an item, or else sets *failed. The item must not be read from the same array. */
#define ARRAY_ADD(array, failed, ...)                                                          \
    do {                                                                                       \
        (array).at = array_grow((array).at, (array).count, &(array).room, sizeof *(array).at); \
        if ((array).count < (array).room)                                                      \
            (array).at[(array).count++] = (__VA_ARGS__);                                       \
        else                                                                                   \
            *(failed) = true;                                                                  \
    } while (0)

#define ARRAY_SORT(array, compare)                                         \
    do {                                                                   \
        if ((array).count > 1)                                             \
            qsort((array).at, (array).count, sizeof *(array).at, compare); \
    } while (0)

/* The items, with room for one more unless there is no memory. */
static inline void *array_grow(void *items, uint32_t count, uint32_t *room, size_t item_size)
{
    void *grown;

    if (count < *room)
        return items;
    grown = reallocarray(items, 2 * (size_t)count + 16, item_size);
    if (grown == NULL)
        return items;
    *room = 2 * count + 16;
    return grown;
}

#endif
