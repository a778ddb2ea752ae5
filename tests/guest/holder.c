/*
 * Holds the lock "held" for up to 15 minutes. Meanwhile it keeps taking another, and prints a line
 * each time, to show that its session still works. With an argument it holds that many more.
 */
#include <holdfast.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUNDS = 9000,
    PAUSE_US = 100000,
};

int main(int argc, char **argv)
{
    hf_session *s = NULL;
    hf_status status = hf_connect(NULL, NULL, &s);

    if (status == HF_OK)
        status = hf_lock(s, hf_name("held"), HF_EXCLUSIVE, 0, 0);
    for (long more = argc > 1 ? strtol(argv[1], NULL, 10) : 0; more > 0 && status == HF_OK; more--)
        status = hf_lock(s, hf_id((uint64_t)(ROUNDS + more)), HF_EXCLUSIVE, 0, 0);
    for (int round = 0; round < ROUNDS && status == HF_OK; round++) {
        status = hf_lock(s, hf_id(round), HF_EXCLUSIVE, 0, 0);
        if (status == HF_OK)
            status = hf_unlock(s, hf_id(round), HF_EXCLUSIVE, 0);
        if (status == HF_OK) {
            printf("%d\n", round);
            if (fflush(stdout) != 0)
                break;
            usleep(PAUSE_US);
        }
    }
    if (status != HF_OK)
        fprintf(stderr, "holder: %s\n", hf_errmsg(s));
    hf_disconnect(s);
    return status != HF_OK;
}
