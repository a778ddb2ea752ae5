/* Parses a trace file. */
#include "tests/support/harness.h"
#include "tests/traces/trace.h"

const char *const mode_words[] = {"AS", "RS", "RE", "SUE", "S", "SRE", "E", "AE"};

static size_t player_named(struct schedule *schedule, const char *name)
{
    for (size_t i = 0; i < schedule->player_count; i++)
        if (strcmp(schedule->players[i], name) == 0)
            return i;
    REQUIRE(schedule->player_count < PLAYERS_MAX);
    schedule->players[schedule->player_count] = name;
    return schedule->player_count++;
}

/* The next word of *rest, or NULL. */
static char *next_word(char **rest)
{
    char *word;

    do {
        word = strsep(rest, " ");
    } while (word != NULL && word[0] == '\0');
    return word;
}

static struct effect *effect_parse(struct schedule *schedule, char *word)
{
    struct effect *effect = scratch_alloc(sizeof *effect);
    bool ended = strchr(word, '=');

    effect->player = player_named(schedule, strsep(&word, "=<"));
    REQUIRE(word != NULL);
    if (ended)
        effect->result = word;
    while (!ended && word)
        effect->blockers[player_named(schedule, strsep(&word, ","))] = true;
    return effect;
}

static struct step *step_parse(struct schedule *schedule, const char *player, char *rest)
{
    struct step *step = scratch_alloc(sizeof *step);
    size_t count = 0;
    char *word;

    step->player = player_named(schedule, player);
    while ((word = next_word(&rest)) && strcmp(word, "->") != 0) {
        REQUIRE(count < CALL_WORDS_MAX);
        step->words[count++] = word;
    }
    step->result = next_word(&rest);
    REQUIRE(count > 0 && step->result);
    while ((word = next_word(&rest))) {
        struct effect *effect = effect_parse(schedule, word);

        effect->next = step->effects;
        step->effects = effect;
    }
    return step;
}

struct schedule *trace_read(const char *path)
{
    struct schedule *first = NULL, *schedule = NULL, **next_schedule = &first;
    struct step **next_step = NULL;
    char *text = file_read(path);
    uint32_t count = 0;

    for (int line = 1; text; line++) {
        char *whole = strsep(&text, "\n");
        char *rest = strsep(&whole, "#");
        const char *word = next_word(&rest);

        if (word == NULL)
            continue;
        if (schedule == NULL) {
            REQUIRE(strcmp(word, "schedule") == 0);
            schedule = *next_schedule = scratch_alloc(sizeof *schedule);
            *schedule = (struct schedule){.path = path, .name = rest, .number = ++count};
            next_schedule = &schedule->next;
            next_step = &schedule->steps;
        } else if (strcmp(word, "end") == 0) {
            schedule->end_line = line;
            schedule = NULL;
        } else {
            *next_step = step_parse(schedule, word, rest);
            (*next_step)->line = line;
            next_step = &(*next_step)->next;
        }
    }
    REQUIRE(schedule == NULL);
    return first;
}
