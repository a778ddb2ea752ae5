/* A call counts as refused only where that is certain. "Unknown" is always safe. */
#include "cluster/etcd/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum grpc_code {
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_OUT_OF_RANGE = 11,
    GRPC_UNAUTHENTICATED = 16,
};

enum {
    HTTP_STATUS_NOT_FOUND = 404,
    QUOTE_SIZE = 120,
};

/* The problem reads "etcd at URL " and then the format. */
__attribute__((format(printf, 6, 7))) static void
decide(struct verdict *verdict, struct destination to, enum etcd_outcome outcome,
       enum etcd_failure failure, enum cure cure, const char *format, ...)
{
    char *text = verdict->problem.text;
    size_t used = (size_t)snprintf(text, sizeof verdict->problem.text, "etcd at %s ", to.endpoint);
    va_list arguments;

    verdict->outcome = outcome;
    verdict->failure = failure;
    verdict->cure = cure;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof verdict->problem.text - used, format, arguments);
    va_end(arguments);
}

static bool uses_tls(struct destination to)
{
    return strncmp(to.endpoint, "https:", strlen("https:")) == 0;
}

static void on_oversized(struct verdict *verdict, struct destination to)
{
    decide(verdict, to, ETCD_UNKNOWN, ETCD_OVERSIZED, CURE_NONE,
           "sent a reply that is too large (the limit is 16 MiB); check that the endpoint is "
           "etcd's, and that no other program writes under the prefix");
}

/* The remedy for an error that comes of the settings, or NULL. */
static const char *remedy_in_settings(const struct http_end *end)
{
    /* libcurl has no code for a certificate that the server rejects, but it names the alert. */
    if (strstr(end->detail, "alert") != NULL &&
        (strstr(end->detail, "certificate") != NULL || strstr(end->detail, "unknown ca") != NULL))
        return "it wants a client certificate from an authority in its --trusted-ca-file, so "
               "check cert_file and key_file";
    /* Later releases give a key that cannot be used a code that has other meanings too. */
    if (end->error == CURLE_SSL_CERTPROBLEM || strstr(end->detail, "private key") != NULL)
        return "cert_file and key_file must be a readable pair in PEM, with no passphrase";
    switch (end->error) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return "check the host's name in endpoints";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "set ca_file to the authority that signed etcd's certificate, and use a name or "
               "address in endpoints that the certificate has";
    case CURLE_SSL_CACERT_BADFILE:
        return "ca_file must be readable, and hold certificates in PEM";
    case CURLE_SSL_CONNECT_ERROR:
        return "if it does not use TLS, write http:// in endpoints";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return "endpoints must have etcd's client URLs, with https:// if it uses TLS";
    default:
        return NULL;
    }
}

void verdict_on_transport(struct verdict *verdict, struct destination to,
                          const struct http_end *end)
{
    enum etcd_outcome outcome = end->was_sent ? ETCD_UNKNOWN : ETCD_REFUSED;
    const char *remedy = remedy_in_settings(end);

    if (end->is_oversized)
        on_oversized(verdict, to);
    else if (end->error == CURLE_OUT_OF_MEMORY)
        decide(verdict, to, outcome, ETCD_OVERLOADED, CURE_NONE, "cannot be called: out of memory");
    else if (remedy != NULL)
        decide(verdict, to, outcome, ETCD_MISCONFIGURED, CURE_OTHER_ENDPOINT,
               "cannot be used (%s); %s", SHOWN(end->detail), remedy);
    else if (end->error == CURLE_OPERATION_TIMEDOUT)
        verdict_on_silence(verdict, to, end->was_sent);
    else if (!end->was_sent)
        decide(verdict, to, outcome, ETCD_UNREACHABLE, CURE_OTHER_ENDPOINT,
               "cannot be reached (%s); check that it is running, and that endpoints has its "
               "client URL",
               end->system_error != 0 ? strerror(end->system_error) : SHOWN(end->detail));
    else
        decide(verdict, to, outcome, ETCD_UNREACHABLE, CURE_OTHER_ENDPOINT,
               "closed the connection; if it did not stop, look in its log, and check %s",
               uses_tls(to) ? "cert_file and key_file" : "whether it needs https:// in endpoints");
}

void verdict_on_silence(struct verdict *verdict, struct destination to, bool was_sent)
{
    decide(verdict, to, was_sent ? ETCD_UNKNOWN : ETCD_REFUSED, ETCD_UNREACHABLE,
           CURE_OTHER_ENDPOINT,
           "did not %s in time; check the network, and etcdctl endpoint health",
           was_sent ? "answer" : "take a connection");
}

void verdict_on_stranger(struct verdict *verdict, struct destination to, uint64_t cluster_id,
                         uint64_t expected_id)
{
    decide(verdict, to, ETCD_UNKNOWN, ETCD_OTHER_CLUSTER, CURE_OTHER_ENDPOINT,
           "belongs to cluster %" PRIx64 ", not %" PRIx64 "; endpoints must be members of one "
           "cluster. If etcd was set up anew, restart holdfast-etcd",
           cluster_id, expected_id);
}

static bool says(const struct answer *answer, const char *words)
{
    return strstr(answer->text, words) != NULL;
}

/* Most of etcd's errors about users share their code with others, so only the text tells. */
static bool on_access_error(struct verdict *verdict, struct destination to,
                            const struct answer *answer)
{
    const char *remedy;
    enum cure cure = CURE_LOGIN;

    if (says(answer, "authentication is not enabled")) {
        cure = CURE_NO_LOGIN;
        remedy = "remove user and password_file";
    } else if (says(answer, "authentication failed")) {
        cure = CURE_NONE;
        remedy = "check user, and the password in password_file";
    } else if (answer->code == GRPC_UNAUTHENTICATED || answer->code == GRPC_PERMISSION_DENIED ||
               answer->form == ANSWER_CANCELED || says(answer, "user name is empty") ||
               says(answer, "is old")) {
        remedy = etcd_is_set(to.options->user)
                     ? "the user needs a role that may read and write the prefix (etcdctl role "
                       "grant-permission --prefix ROLE readwrite PREFIX/)"
                     : "it has authentication on, so set user and password_file";
    } else {
        return false;
    }
    decide(verdict, to, ETCD_REFUSED, ETCD_MISCONFIGURED, cure, "denies access (%s); %s",
           answer->text, remedy);
    return true;
}

static void on_error(struct verdict *verdict, struct destination to, const struct answer *answer)
{
    if (answer->code == GRPC_OUT_OF_RANGE || answer->compact_revision > 0)
        decide(verdict, to, ETCD_REFUSED, ETCD_COMPACTED, CURE_NONE,
               "does not have the revision that was asked for; if that happens often, raise its "
               "--auto-compaction-retention");
    else if (on_access_error(verdict, to, answer))
        return;
    /* The write that first passes the quota is applied, and fails all the same. */
    else if (answer->code == GRPC_RESOURCE_EXHAUSTED && says(answer, "space exceeded"))
        decide(verdict, to, ETCD_UNKNOWN, ETCD_FULL, CURE_NONE,
               "is full; run etcdctl compact, etcdctl defrag and etcdctl alarm disarm, and start "
               "it with --auto-compaction-retention");
    else if (answer->code == GRPC_RESOURCE_EXHAUSTED)
        decide(verdict, to, ETCD_UNKNOWN, ETCD_OVERLOADED, CURE_NONE,
               "is over a limit (%s); check its load and its --max-request-bytes", answer->text);
    else if (answer->code == GRPC_INVALID_ARGUMENT || answer->code == GRPC_FAILED_PRECONDITION)
        decide(verdict, to, ETCD_REFUSED, ETCD_MISCONFIGURED, CURE_NONE,
               "refuses a request (%s); its --max-txn-ops and --max-request-bytes must not be "
               "below their defaults",
               answer->text);
    else
        decide(verdict, to, ETCD_UNKNOWN, ETCD_UNREACHABLE, CURE_OTHER_ENDPOINT,
               "cannot serve (%s); check with etcdctl endpoint health that most members are up%s",
               answer->text,
               uses_tls(to) ? ", and that etcd's own certificate has the clientAuth usage, "
                              "which its gateway needs"
                            : "");
}

static void on_status(struct verdict *verdict, struct destination to, long status,
                      struct etcd_bytes body)
{
    /* These turn a request away. Any other may come from a proxy that has passed it on. */
    bool is_refusal = status >= 400 && status <= 405;
    const char *remedy = "check that endpoints has etcd's client URL, with the right scheme";
    char quote[QUOTE_SIZE];

    while (body.size > 0 && (body.data[body.size - 1] == '\n' || body.data[body.size - 1] == '\r'))
        body.size--;
    text_escape(quote, sizeof quote, body.data, body.size);
    if (status == HTTP_STATUS_NOT_FOUND)
        remedy = "its JSON gateway is off, or this is not its client URL. Give etcd "
                 "--enable-grpc-gateway, or \"enable-grpc-gateway: true\" in its --config-file";
    else if (strstr(quote, "CommonName") != NULL)
        remedy = "with authentication on, the gateway takes only a cert_file that has no CN";
    decide(verdict, to, is_refusal ? ETCD_REFUSED : ETCD_UNKNOWN,
           status < 500 ? ETCD_MISCONFIGURED : ETCD_UNREACHABLE, CURE_OTHER_ENDPOINT,
           "answers with HTTP status %ld (%s); %s", status, quote, remedy);
}

void verdict_on_answer(struct verdict *verdict, struct destination to, long status,
                       const struct answer *answer, struct etcd_bytes body)
{
    if (answer->form == ANSWER_NO_MEMORY)
        decide(verdict, to, ETCD_UNKNOWN, ETCD_OVERLOADED, CURE_NONE,
               "sent a reply that cannot be read: out of memory");
    else if (answer->form == ANSWER_OVERSIZED)
        on_oversized(verdict, to);
    else if (status != HTTP_STATUS_NOT_FOUND &&
             (answer->form == ANSWER_ERROR || answer->form == ANSWER_CANCELED))
        on_error(verdict, to, answer);
    else if (status != HTTP_STATUS_OK)
        on_status(verdict, to, status, body);
    else
        decide(verdict, to, ETCD_UNKNOWN, ETCD_BAD_REPLY, CURE_OTHER_ENDPOINT,
               "sent a malformed reply (%s); check that the endpoint is the client URL of etcd 3.4 "
               "or later",
               answer->text);
}
