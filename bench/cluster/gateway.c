#include "bench/cluster/gateway.h"

#include "bench/harness/job.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIMEOUT_S = 30,
    TEXT_SIZE = 4096, /* of a request or an answer */
};

struct text {
    char bytes[TEXT_SIZE];
    size_t length;
};

struct gateway {
    const char *url;
    CURL *calls;
    struct text body;
    json_object *answer;

    CURLM *multi;
    CURL *watch;
    struct text stream; /* the start of a line that the watch has yet to finish */
    bool is_watching;
    int64_t deleted_at;
};

struct base64 base64_of(const char *text)
{
    struct base64 encoded;

    EVP_EncodeBlock((unsigned char *)encoded.text, (const unsigned char *)text, (int)strlen(text));
    return encoded;
}

const char *text_at(json_object *object, const char *pointer)
{
    json_object *member;

    return json_pointer_get(object, pointer, &member) == 0 ? json_object_get_string(member) : NULL;
}

int64_t number_at(json_object *object, const char *pointer)
{
    const char *text = text_at(object, pointer);

    return text != NULL ? strtoll(text, NULL, 10) : 0;
}

static size_t append(char *bytes, size_t size, size_t count, void *argument)
{
    struct text *text = argument;

    if (size * count >= sizeof text->bytes - text->length)
        return 0;
    memcpy(text->bytes + text->length, bytes, size * count);
    text->length += size * count;
    text->bytes[text->length] = '\0';
    return size * count;
}

static CURL *handle_new(struct text *destination)
{
    CURL *handle = curl_easy_init();

    if (handle == NULL)
        bench_fail("libcurl could not be set up");
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, destination);
    return handle;
}

static void aim(const struct gateway *gateway, CURL *handle, const char *path, const char *request)
{
    char url[128];

    snprintf(url, sizeof url, "%s/v3/%s", gateway->url, path);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, request);
}

struct gateway *gateway_open(const char *url)
{
    struct gateway *gateway = calloc(1, sizeof *gateway);

    if (gateway == NULL)
        bench_fail("out of memory");
    gateway->url = url;
    gateway->calls = handle_new(&gateway->body);
    gateway->watch = handle_new(&gateway->stream);
    gateway->multi = curl_multi_init();
    curl_easy_setopt(gateway->calls, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    return gateway;
}

void gateway_close(struct gateway *gateway)
{
    curl_multi_remove_handle(gateway->multi, gateway->watch);
    curl_multi_cleanup(gateway->multi);
    curl_easy_cleanup(gateway->watch);
    curl_easy_cleanup(gateway->calls);
    json_object_put(gateway->answer);
    free(gateway);
}

static CURLcode post(struct gateway *gateway, const char *path, const char *request)
{
    gateway->body.length = 0;
    aim(gateway, gateway->calls, path, request);
    return curl_easy_perform(gateway->calls);
}

bool gateway_answers(const char *url)
{
    struct gateway *gateway = gateway_open(url);
    bool answers = post(gateway, "kv/range", "{\"key\":\"AA==\"}") == CURLE_OK;

    gateway_close(gateway);
    return answers;
}

json_object *gateway_call(struct gateway *gateway, const char *path, const char *format, ...)
{
    char request[TEXT_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);

    CURLcode code = post(gateway, path, request);

    if (code != CURLE_OK)
        bench_fail("etcd's %s failed: %s", path, curl_easy_strerror(code));
    json_object_put(gateway->answer);
    gateway->answer = json_tokener_parse(gateway->body.bytes);
    if (gateway->answer == NULL)
        bench_fail("etcd's answer to %s is not JSON", path);
    return gateway->answer;
}

static void read_watch_line(struct gateway *gateway, const char *line)
{
    json_object *message = json_tokener_parse(line), *events;

    if (text_at(message, "/result/created") != NULL)
        gateway->is_watching = true;
    if (json_pointer_get(message, "/result/events", &events) == 0) {
        json_object *last = json_object_array_get_idx(events, json_object_array_length(events) - 1);

        gateway->deleted_at = number_at(last, "/kv/mod_revision");
    }
    json_object_put(message);
}

/* Waits until the watch has sent more, and reads its whole lines. */
static void read_watch(struct gateway *gateway)
{
    struct text *stream = &gateway->stream;
    int64_t deadline_ns = clock_now_ns() + TIMEOUT_S * SECOND_NS;
    char *end;

    while (memchr(stream->bytes, '\n', stream->length) == NULL) {
        int running = 0;

        curl_multi_poll(gateway->multi, NULL, 0, 1000, NULL);
        curl_multi_perform(gateway->multi, &running);
        if (running == 0 || clock_now_ns() > deadline_ns)
            bench_fail("etcd's watch has ended, or is silent");
    }
    while ((end = memchr(stream->bytes, '\n', stream->length)) != NULL) {
        *end++ = '\0';
        read_watch_line(gateway, stream->bytes);
        stream->length -= (size_t)(end - stream->bytes);
        memmove(stream->bytes, end, stream->length);
    }
}

void gateway_watch(struct gateway *gateway, const char *key_base64)
{
    char request[TEXT_SIZE];

    curl_multi_remove_handle(gateway->multi, gateway->watch);
    gateway->stream.length = 0;
    gateway->is_watching = false;
    gateway->deleted_at = 0;
    snprintf(request, sizeof request,
             "{\"create_request\":{\"key\":\"%s\",\"filters\":[\"NOPUT\"]}}", key_base64);
    aim(gateway, gateway->watch, "watch", request);
    curl_multi_add_handle(gateway->multi, gateway->watch);
    while (!gateway->is_watching)
        read_watch(gateway);
}

void gateway_await_deletion(struct gateway *gateway, int64_t revision)
{
    while (gateway->deleted_at <= revision)
        read_watch(gateway);
}
