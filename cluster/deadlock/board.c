#include "cluster/deadlock/board.h"

#include "cluster/deadlock/encoding.h"
#include "common/clock.h"
#include "common/text.h"
#include "daemon/base/log.h"

enum {
    WRITE_TIMEOUT_MS = 1000,
    RETRY_MS = 500,
};

static uint64_t own_incarnation(const struct board *board)
{
    struct view_standing standing;

    view_standing(board->keeper, &standing);
    return standing.incarnation;
}

/* Where a host's posting is, or would go. */
static uint32_t place_of(const struct board *board, uint64_t incarnation)
{
    uint32_t place = 0;

    while (place < board->count && board->postings[place].incarnation < incarnation)
        place++;
    return place;
}

static struct posting *posting_of(struct board *board, uint64_t incarnation)
{
    uint32_t place = place_of(board, incarnation);

    return place < board->count && board->postings[place].incarnation == incarnation
               ? &board->postings[place]
               : NULL;
}

static void remove_posting(struct board *board, struct posting *posting)
{
    free(posting->text);
    report_clear(&posting->report);
    board->count--;
    memmove(posting, posting + 1,
            (size_t)(board->postings + board->count - posting) * sizeof *posting);
}

/* False if there is no room even without the reports that belong to no host. */
static bool make_room(struct board *board)
{
    for (uint32_t i = 0; i < board->count && board->count == CLUSTER_HOSTS_MAX; i++)
        if (view_host_name(board->keeper, board->postings[i].incarnation) == NULL)
            remove_posting(board, &board->postings[i]);
    return board->count < CLUSTER_HOSTS_MAX;
}

static void add_posting(struct board *board, uint64_t incarnation, const struct etcd_bytes *value)
{
    uint32_t place = place_of(board, incarnation);
    struct posting *posting = &board->postings[place];

    memmove(posting + 1, posting, (board->count++ - place) * sizeof *posting);
    *posting = (struct posting){.incarnation = incarnation, .size = value->size};
    if (value->size <= REPORT_BYTES_MAX)
        posting->text = malloc(value->size + 1);
    if (posting->text != NULL)
        memcpy(posting->text, value->data, value->size);
}

bool board_note(struct board *board, uint64_t incarnation, const struct etcd_bytes *value)
{
    struct posting *posting = posting_of(board, incarnation);
    bool is_own = incarnation == own_incarnation(board);

    if (posting != NULL)
        remove_posting(board, posting);
    if (value != NULL && make_room(board))
        add_posting(board, incarnation, value);
    if (is_own)
        board->retry_ns = 0;
    return is_own;
}

void board_forget(struct board *board)
{
    while (board->count > 0)
        remove_posting(board, &board->postings[board->count - 1]);
}

void board_deinit(struct board *board)
{
    etcd_call_cancel(board->call);
    board_forget(board);
}

static void decode(struct posting *posting, const char *host)
{
    static struct log_limit limit;
    enum decode_result result = DECODE_MALFORMED;
    char name[TEXT_ESCAPED_SIZE(HOST_NAME_SIZE)];

    if (posting->text != NULL)
        result = report_decode(&posting->report, posting->text, posting->size);
    else if (posting->size <= REPORT_BYTES_MAX)
        result = DECODE_NO_MEMORY;
    posting->report.incarnation = posting->incarnation;
    posting->is_decoded = result != DECODE_NO_MEMORY;
    if (result != DECODE_OK)
        log_event(&limit, LOG_WARNING, &(struct log_fields){.event = "deadlock"},
                  "deadlocks through host \"%s\" cannot be seen: %s",
                  text_escape(name, sizeof name, host, strlen(host)),
                  result == DECODE_NO_MEMORY ? "there is no memory to read its report of waits"
                  : result == DECODE_OTHER_VERSION
                      ? "its report of waits has another version; run one release of holdfast-etcd "
                        "on all hosts"
                      : "its report of waits is malformed or too large; let only holdfast-etcd "
                        "write under the prefix in etcd");
}

uint32_t board_read(struct board *board, const struct report *own,
                    const struct report *out[CLUSTER_HOSTS_MAX + 1], int64_t *stored_question)
{
    uint32_t own_place = place_of(board, own->incarnation);
    uint32_t count = 0;

    *stored_question = 0;
    for (uint32_t i = 0; i <= board->count; i++) {
        struct posting *posting = &board->postings[i];
        const char *host;

        if (i == own_place)
            out[count++] = own;
        host = i < board->count ? view_host_name(board->keeper, posting->incarnation) : NULL;
        if (host == NULL)
            continue;
        if (!posting->is_decoded)
            decode(posting, host);
        if (posting->incarnation == own->incarnation)
            *stored_question = posting->report.question;
        else
            out[count++] = &posting->report;
    }
    return count;
}

static void on_written(const struct etcd_reply *reply, void *argument)
{
    static struct log_limit limit;
    struct board *board = argument;

    board->call = NULL;
    /* The keeper tells of an etcd that cannot be reached. */
    if (reply->outcome != ETCD_DONE && reply->failure != ETCD_UNREACHABLE)
        log_event(&limit, LOG_WARNING, &(struct log_fields){.event = "deadlock"},
                  "cannot report this host's waits, so deadlocks between hosts may last: %s",
                  reply->problem);
}

static bool has_text(const struct posting *posting, const char *text)
{
    if (posting == NULL || text == NULL)
        return posting == NULL && text == NULL;
    return posting->text != NULL && posting->size == strlen(text) &&
           memcmp(posting->text, text, posting->size) == 0;
}

bool board_publish(struct board *board, const char *text)
{
    struct etcd_bytes value = etcd_text(text != NULL ? text : "");
    int64_t now_ns = clock_now_ns();

    if (board->call != NULL || now_ns < board->retry_ns)
        return false;
    if (has_text(posting_of(board, own_incarnation(board)), text))
        return true;
    board->retry_ns = now_ns + RETRY_MS * MILLISECOND_NS;
    board->call = etcd_commit(view_options(board->keeper)->etcd,
                              view_report_txn(board->keeper, text != NULL ? &value : NULL),
                              ETCD_ORDINARY, WRITE_TIMEOUT_MS, on_written, board);
    return false;
}
