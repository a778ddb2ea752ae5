#include "cluster/etcd/call.h"
#include "cluster/etcd/password.h"
#include "cluster/etcd/verdict.h"
#include "common/clock.h"
#include "daemon/base/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <urcu/list.h>

enum {
    LOGIN_TIMEOUT_MS = 3000,
    LOGIN_PAUSE_MS = 1000, /* after a refusal, since checking a password costs etcd some 0.1 s */
};

/* Calls in one state, oldest first. */
struct queue {
    struct cds_list_head calls;
    size_t length;
};

struct login {
    struct etcd_call *call; /* while one is under way */
    bool is_needed;
    uint64_t serial; /* counts those that succeeded */
    char *token;     /* or NULL */
    /* Of the last one that failed. */
    int64_t pause_until_ms;
    enum etcd_failure failure;
    struct problem problem;
};

struct etcd_client {
    struct event_base *base;
    const struct etcd_options *options;
    struct http *http;
    size_t endpoint;
    uint64_t cluster_id;
    struct login login;
    struct queue waiting[ETCD_URGENT + 1], running[ETCD_URGENT + 1];
    struct queue apart; /* watches that were sent, the login, and calls that are about to fail */
    struct etcd_stats stats;
};

struct etcd_call {
    struct etcd_client *client;
    struct call_plan plan;
    struct queue *queue;
    struct cds_list_head link;
    struct event *timer;
    int64_t started_ns, sent_ns;
    /* Of the latest attempt. */
    struct exchange *exchange;
    size_t endpoint;
    uint64_t login_serial;

    size_t endpoints_tried;
    bool has_renewed_login;
    bool is_confirmed;         /* a watch that has had an answer, and so cannot start again */
    enum etcd_failure failure; /* with plan.refusal, of a call that its timer is about to end */
};

static void send_waiting(struct etcd_client *client);

static void move_to(struct etcd_call *call, struct queue *queue)
{
    if (call->queue != NULL) {
        cds_list_del(&call->link);
        call->queue->length--;
    }
    call->queue = queue;
    if (queue != NULL) {
        cds_list_add_tail(&call->link, &queue->calls);
        queue->length++;
    }
}

static struct etcd_call *first_of(struct queue *queue)
{
    return cds_list_first_entry(&queue->calls, struct etcd_call, link);
}

static void hang_up(struct etcd_call *call)
{
    exchange_cancel(call->exchange);
    call->exchange = NULL;
}

static void call_free(struct etcd_call *call)
{
    hang_up(call);
    move_to(call, NULL);
    event_free(call->timer);
    if (call->plan.kind == CALL_LOGIN && call->plan.body != NULL)
        explicit_bzero(call->plan.body, strlen(call->plan.body));
    free(call->plan.body);
    free(call);
}

/* Ends the call from the loop, so that no callback runs now. The text must last until then. */
static void refuse(struct etcd_call *call, enum etcd_failure failure, const char *text)
{
    hang_up(call);
    move_to(call, &call->client->apart);
    call->failure = failure;
    call->plan.refusal = text;
    event_active(call->timer, EV_TIMEOUT, 0);
}

static void finish(struct etcd_call *call, const struct etcd_reply *reply)
{
    struct etcd_client *client = call->client;
    etcd_callback *end = call->plan.end;
    void *argument = call->plan.argument;

    if (call->plan.kind == CALL_TXN) {
        client->stats.calls[reply->outcome]++;
        client->stats.call_ns += (uint64_t)(clock_now_ns() - call->started_ns);
    }
    client->stats.watch_breaks += call->plan.kind == CALL_WATCH;
    call_free(call);
    if (end != NULL)
        end(reply, argument);
    send_waiting(client);
}

static void finish_failed(struct etcd_call *call, enum etcd_outcome outcome,
                          enum etcd_failure failure, const char *problem)
{
    finish(call, &(struct etcd_reply){.outcome = outcome, .failure = failure, .problem = problem});
}

static struct destination destination_of(const struct etcd_call *call)
{
    const struct etcd_options *options = call->client->options;

    return (struct destination){options->endpoints[call->endpoint], options};
}

/* Leaves the call's endpoint, unless another call has done so. A watch there may have gone deaf. */
static void fail_over(const struct etcd_call *failed, const struct problem *why)
{
    static struct log_limit limit;
    struct etcd_client *client = failed->client;
    struct etcd_call *call, *next;

    if (failed->endpoint != client->endpoint || client->options->endpoint_count == 1)
        return;
    client->endpoint = (client->endpoint + 1) % client->options->endpoint_count;
    client->stats.failovers++;
    log_event(&limit, LOG_WARNING, &(struct log_fields){.event = "failover"}, "%s. Trying %s",
              why->text, client->options->endpoints[client->endpoint]);
    cds_list_for_each_entry_safe(call, next, &client->apart.calls, link)
    {
        if (call != failed && call->plan.kind == CALL_WATCH && call->exchange != NULL)
            refuse(call, ETCD_UNREACHABLE,
                   "the watch was ended, because a call to its member of etcd failed");
    }
}

static void logged_in(struct login *login, char *token)
{
    free(login->token);
    login->token = token;
    login->is_needed = false;
    login->serial++;
}

/* Applies the verdict's cure, and says whether the call deserves another attempt. */
static bool apply_cure(struct etcd_call *call, const struct verdict *verdict)
{
    struct etcd_client *client = call->client;

    if (verdict->cure == CURE_OTHER_ENDPOINT) {
        fail_over(call, &verdict->problem);
        return ++call->endpoints_tried < client->options->endpoint_count;
    }
    if (verdict->cure == CURE_NO_LOGIN && call->plan.kind == CALL_LOGIN)
        logged_in(&client->login, NULL);
    if (verdict->cure != CURE_LOGIN || !etcd_is_set(client->options->user) ||
        call->plan.kind == CALL_LOGIN || call->has_renewed_login)
        return false;
    call->has_renewed_login = true;
    client->login.is_needed |= call->login_serial == client->login.serial;
    return true;
}

static void send_call(struct etcd_call *call);

static void attempt_failed(struct etcd_call *call, const struct verdict *verdict)
{
    hang_up(call);
    if (!apply_cure(call, verdict) || verdict->outcome != ETCD_REFUSED || call->is_confirmed) {
        finish_failed(call, verdict->outcome, verdict->failure, verdict->problem.text);
    } else if (call->plan.kind == CALL_LOGIN) {
        send_call(call);
    } else {
        move_to(call, &call->client->waiting[call->plan.lane]);
        cds_list_move(&call->link, &call->queue->calls); /* it has had its turn: to the front */
        send_waiting(call->client);
    }
}

static void accept_answer(struct etcd_call *call, const struct answer *answer)
{
    struct etcd_client *client = call->client;

    client->cluster_id = answer->cluster_id;
    if (call->plan.kind == CALL_WATCH) {
        call->is_confirmed = true;
        evtimer_del(call->timer);
        call->plan.line(answer, call->plan.argument);
        return;
    }
    if (call->plan.kind == CALL_LOGIN) {
        client->stats.logins++;
        logged_in(&client->login, strdup(answer->token));
    }
    finish(call, &(struct etcd_reply){.outcome = ETCD_DONE,
                                      .problem = "",
                                      .cluster_id = answer->cluster_id,
                                      .revision = answer->revision,
                                      .succeeded = answer->succeeded,
                                      .results = answer->results,
                                      .result_count = answer->result_count});
}

static void receive(struct etcd_call *call, long status, struct etcd_bytes body)
{
    uint64_t expected_id = call->client->cluster_id;
    struct verdict verdict;
    struct answer answer;

    answer_parse(&answer, body, call->plan.kind, &call->plan.shape);
    if (answer.form != ANSWER_SOUND || status != HTTP_STATUS_OK) {
        verdict_on_answer(&verdict, destination_of(call), status, &answer, body);
        attempt_failed(call, &verdict);
    } else if (expected_id != 0 && answer.cluster_id != expected_id) {
        verdict_on_stranger(&verdict, destination_of(call), answer.cluster_id, expected_id);
        attempt_failed(call, &verdict);
    } else {
        accept_answer(call, &answer);
    }
    answer_deinit(&answer);
}

static void on_line(struct etcd_bytes line, void *argument)
{
    receive(argument, HTTP_STATUS_OK, line);
}

static void on_end(const struct http_end *end, void *argument)
{
    struct etcd_call *call = argument;
    struct verdict verdict;

    call->exchange = NULL;
    /* A watch has no good end. */
    if (end->error == CURLE_OK &&
        (call->plan.kind != CALL_WATCH || end->status != HTTP_STATUS_OK)) {
        receive(call, end->status, end->body);
        return;
    }
    verdict_on_transport(&verdict, destination_of(call), end);
    attempt_failed(call, &verdict);
}

static void on_timer(evutil_socket_t none, short events, void *argument)
{
    struct etcd_call *call = argument;
    struct verdict verdict;

    (void)none, (void)events;
    if (call->plan.refusal != NULL) {
        finish_failed(call, ETCD_REFUSED, call->failure, call->plan.refusal);
    } else if (call->exchange == NULL) {
        finish_failed(call, ETCD_REFUSED, ETCD_UNREACHABLE,
                      "etcd is slow to answer a login or earlier calls; check the network, and "
                      "etcdctl endpoint health");
    } else {
        verdict_on_silence(&verdict, destination_of(call), exchange_was_sent(call->exchange));
        http_distrust_connections(call->client->http);
        /* If most of its time went elsewhere, this endpoint is not to blame. */
        if (call->sent_ns - call->started_ns <= call->plan.timeout_ms * MILLISECOND_NS / 2)
            fail_over(call, &verdict.problem);
        finish_failed(call, verdict.outcome, verdict.failure, verdict.problem.text);
    }
}

/* While there are other endpoints to try, a connection gets half of the time that is left. */
static long connect_timeout_ms(const struct etcd_call *call)
{
    int64_t left_ms = call->plan.timeout_ms - (call->sent_ns - call->started_ns) / MILLISECOND_NS;

    if (call->endpoints_tried + 1 < call->client->options->endpoint_count)
        left_ms /= 2;
    return left_ms > 1 ? left_ms : 1;
}

static void send_call(struct etcd_call *call)
{
    static const char *const paths[] = {[CALL_TXN] = "/v3/kv/txn",
                                        [CALL_WATCH] = "/v3/watch",
                                        [CALL_LOGIN] = "/v3/auth/authenticate"};
    struct etcd_client *client = call->client;
    enum call_kind kind = call->plan.kind;

    move_to(call, kind == CALL_TXN ? &client->running[call->plan.lane] : &client->apart);
    call->endpoint = client->endpoint;
    call->login_serial = client->login.serial;
    call->sent_ns = clock_now_ns();
    call->exchange =
        exchange_start(client->http, &(struct http_request){
                                         .endpoint = client->options->endpoints[client->endpoint],
                                         .path = paths[kind],
                                         .body = call->plan.body,
                                         .token = kind != CALL_LOGIN ? client->login.token : NULL,
                                         .connect_timeout_ms = connect_timeout_ms(call),
                                         .line = kind == CALL_WATCH ? on_line : NULL,
                                         .end = on_end,
                                         .argument = call,
                                     });
    if (call->exchange == NULL)
        refuse(call, ETCD_OVERLOADED, "out of memory");
}

/* It is in no queue yet, unless it has been refused. */
static struct etcd_call *call_new(struct etcd_client *client, const struct call_plan *plan)
{
    struct timeval timeout = {plan->timeout_ms / 1000, (long)(plan->timeout_ms % 1000) * 1000};
    struct etcd_call *call = calloc(1, sizeof *call);
    struct event *timer = call != NULL ? evtimer_new(client->base, on_timer, call) : NULL;

    if (timer == NULL) {
        free(call);
        free(plan->body);
        return NULL;
    }
    call->client = client;
    call->plan = *plan;
    call->timer = timer;
    call->started_ns = clock_now_ns();
    /* The loop's own time is as old as this turn of it, which may have been a long one. */
    event_base_update_cache_time(client->base);
    if (plan->body == NULL || evtimer_add(timer, &timeout) < 0)
        refuse(call, ETCD_OVERLOADED, plan->refusal != NULL ? plan->refusal : "out of memory");
    return call;
}

static void refuse_waiting(struct etcd_client *client)
{
    for (int lane = ETCD_URGENT; lane >= ETCD_ORDINARY; lane--) {
        while (client->waiting[lane].length > 0)
            refuse(first_of(&client->waiting[lane]), client->login.failure,
                   client->login.problem.text);
    }
}

static void login_failed(struct etcd_client *client, enum etcd_failure failure, const char *text)
{
    client->login.failure = failure;
    problem_set(&client->login.problem, "%s", text);
    if (failure == ETCD_MISCONFIGURED)
        client->login.pause_until_ms = clock_now_ms() + LOGIN_PAUSE_MS;
    refuse_waiting(client);
}

static void on_login_end(const struct etcd_reply *reply, void *argument)
{
    struct etcd_client *client = argument;

    client->login.call = NULL;
    if (client->login.is_needed)
        login_failed(client, reply->failure, reply->problem);
}

static void log_in(struct etcd_client *client)
{
    struct call_plan plan = {.kind = CALL_LOGIN,
                             .timeout_ms = LOGIN_TIMEOUT_MS,
                             .end = on_login_end,
                             .argument = client};
    char password[PASSWORD_FILE_MAX + 1];
    struct problem problem;

    if (clock_now_ms() < client->login.pause_until_ms) {
        refuse_waiting(client);
        return;
    }
    if (!password_read(client->options->password_file, password, &problem)) {
        login_failed(client, ETCD_MISCONFIGURED, problem.text);
        return;
    }
    plan.body = request_for_login(client->options->user, password);
    explicit_bzero(password, sizeof password);
    client->login.call = call_new(client, &plan);
    if (client->login.call == NULL)
        login_failed(client, ETCD_OVERLOADED, "out of memory");
    else if (client->login.call->queue == NULL)
        send_call(client->login.call);
}

/* It runs no callback. */
static void send_waiting(struct etcd_client *client)
{
    struct queue *urgent = &client->waiting[ETCD_URGENT];
    struct queue *ordinary = &client->waiting[ETCD_ORDINARY];

    if (client->login.is_needed) {
        if (client->login.call == NULL && urgent->length + ordinary->length > 0)
            log_in(client);
        return;
    }
    while (urgent->length > 0)
        send_call(first_of(urgent));
    while (ordinary->length > 0 && client->running[ETCD_ORDINARY].length < ETCD_RUNNING_MAX)
        send_call(first_of(ordinary));
}

static bool has_room(const struct etcd_client *client, enum etcd_lane lane)
{
    if (lane == ETCD_URGENT)
        return client->waiting[lane].length + client->running[lane].length < ETCD_URGENT_MAX;
    return client->waiting[lane].length < ETCD_WAITING_MAX;
}

struct etcd_call *call_start(struct etcd_client *client, const struct call_plan *plan)
{
    struct etcd_call *call = call_new(client, plan);

    if (call == NULL || call->queue != NULL)
        return call;
    if (has_room(client, plan->lane))
        move_to(call, &client->waiting[plan->lane]);
    else
        refuse(call, ETCD_OVERLOADED,
               "too many calls are waiting for etcd; check its load and its disk");
    send_waiting(client);
    return call;
}

struct etcd_call *etcd_commit(struct etcd_client *client, struct etcd_txn *txn, enum etcd_lane lane,
                              uint32_t timeout_ms, etcd_callback *callback, void *argument)
{
    struct call_plan plan = {.kind = CALL_TXN,
                             .lane = lane,
                             .timeout_ms = timeout_ms,
                             .end = callback,
                             .argument = argument};

    plan.body = request_for_txn(txn, &plan.shape, &plan.refusal);
    return call_start(client, &plan);
}

void etcd_call_cancel(struct etcd_call *call)
{
    struct etcd_client *client;

    if (call == NULL)
        return;
    client = call->client;
    call_free(call);
    send_waiting(client);
}

static void for_each_queue(struct etcd_client *client, void (*action)(struct queue *queue))
{
    for (int lane = ETCD_ORDINARY; lane <= ETCD_URGENT; lane++) {
        action(&client->waiting[lane]);
        action(&client->running[lane]);
    }
    action(&client->apart);
}

static void queue_init(struct queue *queue)
{
    CDS_INIT_LIST_HEAD(&queue->calls);
}

static void queue_deinit(struct queue *queue)
{
    struct etcd_call *call, *next;

    cds_list_for_each_entry_safe(call, next, &queue->calls, link) call_free(call);
}

struct etcd_client *etcd_client_new(struct event_base *base, const struct etcd_options *options,
                                    struct problem *problem)
{
    struct etcd_client *client = calloc(1, sizeof *client);
    struct http *http = client != NULL ? http_new(base, options) : NULL;

    if (http == NULL) {
        free(client);
        problem_set(problem, "cannot set up libcurl: out of memory");
        return NULL;
    }
    client->base = base;
    client->options = options;
    client->http = http;
    client->login.is_needed = etcd_is_set(options->user);
    for_each_queue(client, queue_init);
    return client;
}

void etcd_client_free(struct etcd_client *client)
{
    if (client == NULL)
        return;
    for_each_queue(client, queue_deinit);
    http_free(client->http);
    free(client->login.token);
    free(client);
}

uint64_t etcd_client_cluster_id(const struct etcd_client *client)
{
    return client->cluster_id;
}

const struct etcd_stats *etcd_client_stats(const struct etcd_client *client)
{
    return &client->stats;
}
