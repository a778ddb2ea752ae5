#include "tests/cluster/etcd/fuzz.h"

#include "cluster/etcd/verdict.h"

#include <stdio.h>
#include <stdlib.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition " is false\n", stderr), abort()))

static const struct txn_shape shape = {
    .condition_count = 1,
    .operation_count = 3,
    .operations = {OPERATION_PUT, OPERATION_GET, OPERATION_DELETE},
};

static void check_text(const char *text)
{
    MUST(text[0] != '\0');
    for (; *text != '\0'; text++)
        MUST((unsigned char)*text >= ' ' && *text != 0x7f);
}

static void check_kv(const struct etcd_kv *kv)
{
    MUST(kv->key.size > 0 && kv->key.data[kv->key.size] == '\0');
    MUST(kv->value.data[kv->value.size] == '\0');
    MUST(kv->mod_revision > 0 && kv->create_revision <= kv->mod_revision);
}

static void check_sound(const struct answer *answer, enum call_kind kind)
{
    MUST(answer->cluster_id != 0);
    if (kind == CALL_TXN)
        MUST(answer->result_count == (answer->succeeded ? shape.operation_count : 0));
    if (kind == CALL_LOGIN)
        check_text(answer->token);
    for (size_t i = 0; i < answer->result_count; i++) {
        for (size_t j = 0; j < answer->results[i].kv_count; j++)
            check_kv(&answer->results[i].kvs[j]);
    }
    for (size_t i = 0; i < answer->event_count; i++)
        check_kv(&answer->events[i].kv);
}

/* What is accepted is whole. Anything else is a failure, with harmless text. */
int fuzz_answer(const uint8_t *data, size_t size)
{
    static const struct etcd_options options;
    struct etcd_bytes text = {(const char *)data, size};

    for (enum call_kind kind = CALL_TXN; kind <= CALL_LOGIN; kind++) {
        struct verdict verdict;
        struct answer answer;

        answer_parse(&answer, text, kind, &shape);
        if (answer.form == ANSWER_SOUND) {
            check_sound(&answer, kind);
        } else {
            verdict_on_answer(&verdict, (struct destination){"http://etcd", &options},
                              kind == CALL_LOGIN ? 400 : HTTP_STATUS_OK, &answer, text);
            MUST(verdict.outcome != ETCD_DONE && verdict.failure != ETCD_NO_FAILURE);
            check_text(verdict.problem.text);
        }
        answer_deinit(&answer);
    }
    return 0;
}

#ifdef FUZZING
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_answer(data, size);
}
#endif
