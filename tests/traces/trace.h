/* Schedules, as README.md describes them: reading them and replaying them. */
#ifndef TESTS_TRACES_TRACE_H
#define TESTS_TRACES_TRACE_H

#include <holdfast.h>

enum {
    PLAYERS_MAX = 128,
    XIDS_MAX = 1024,
    CALL_WORDS_MAX = 6,
    PERMITS_MAX = 16,
};

extern const char *const mode_words[HF_ACCESS_EXCLUSIVE];

/* What a step says about one session besides its own result. */
struct effect {
    size_t player;
    const char *result; /* how its wait ended; NULL if it waits */
    bool blockers[PLAYERS_MAX];
    struct effect *next;
};

struct step {
    int line;
    size_t player;
    const char *words[CALL_WORDS_MAX + 1];
    const char *result;
    struct effect *effects;
    struct step *next;
};

struct schedule {
    const char *path;
    const char *name;
    uint32_t number; /* unique in the file, which keeps the keys of schedules apart */
    const char *players[PLAYERS_MAX];
    size_t player_count;
    struct step *steps;
    int end_line;
    struct schedule *next;
};

struct schedule *trace_read(const char *path);

enum trace_feature {
    TRACE_NESTING = 1,
    TRACE_SEMAPHORES = 2,
};

/* Writes random schedules. Each depends only on its own seed: seed, seed + 1 and so on. */
void trace_generate(const char *path, uint32_t seed, int schedule_count, unsigned features);

/* Fails the test at the first step that differs. Several threads may replay at once. */
void schedule_replay(const struct schedule *schedule, hf_session *observer);

#endif
