/* The eight lock modes and which of them conflict. A set of modes has bit m - 1 for mode m. */
#ifndef COMMON_MODE_H
#define COMMON_MODE_H

#include <stdint.h>

enum {
    MODE_MARK = 0, /* not a lock: the record says that its key is abandoned */
    MODE_ROW_EXCLUSIVE = 3,
    MODE_SHARE = 5,
    MODE_EXCLUSIVE = 7,
    MODE_LAST = 8,
    ALL_MODES = 0xff,
};

/* The set with just this mode; empty for MODE_MARK. */
static inline unsigned mode_bit(unsigned mode)
{
    return (1U << mode) >> 1;
}

/* The set of modes that conflict with one of 0 to 8. */
static inline unsigned mode_conflicts(unsigned mode)
{
    static const uint8_t conflicts[] = {0, 0x80, 0xc0, 0xf0, 0xf8, 0xec, 0xfc, 0xfe, 0xff};

    return conflicts[mode];
}

/* The lowest mode of a set that is not empty. */
static inline unsigned mode_lowest(unsigned modes)
{
    return (unsigned)__builtin_ctz(modes) + 1;
}

/* The highest mode of a set that is not empty. */
static inline unsigned mode_highest(unsigned modes)
{
    return 32 - (unsigned)__builtin_clz(modes);
}

/* The modes that conflict with any of the set. */
static inline unsigned modes_conflicts(unsigned modes)
{
    unsigned conflicts = 0;

    for (; modes != 0; modes &= modes - 1)
        conflicts |= mode_conflicts(mode_lowest(modes));
    return conflicts;
}

/* The set, with every mode that can be added to it without a new conflict. */
static inline unsigned modes_covered(unsigned modes)
{
    return ALL_MODES & ~modes_conflicts(ALL_MODES & ~modes_conflicts(modes));
}

/* The public name, in lower case and without the prefix: "row_exclusive". */
static inline const char *mode_name(unsigned mode)
{
    static const char *const names[] = {"abandoned",
                                        "access_share",
                                        "row_share",
                                        "row_exclusive",
                                        "share_update_exclusive",
                                        "share",
                                        "share_row_exclusive",
                                        "exclusive",
                                        "access_exclusive"};

    return mode <= MODE_LAST ? names[mode] : "invalid";
}

#endif
