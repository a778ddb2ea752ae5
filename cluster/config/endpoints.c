#include "cluster/config/endpoints.h"

#include <ctype.h>
#include <curl/curl.h>

#define SEPARATORS ", \"'"

static bool has_scheme(const char *url, const char *scheme)
{
    return strncmp(url, scheme, strlen(scheme)) == 0;
}

/* Only a scheme, a host and a port, which libcurl can read. */
static bool is_endpoint(const char *url)
{
    const char *host = strstr(url, "://");
    CURLU *parsed;
    bool is_sound;

    if (!has_scheme(url, "http://") && !has_scheme(url, "https://"))
        return false;
    for (host += strlen("://"); *host != '\0'; host++) {
        if (!isalnum((unsigned char)*host) && strchr(".-_:[]%", *host) == NULL)
            return false;
    }
    parsed = curl_url();
    is_sound = parsed != NULL && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    curl_url_cleanup(parsed);
    return is_sound;
}

bool endpoints_parse(struct etcd_options *options, const char *text, struct problem *why)
{
    options->endpoint_count = 0;
    for (text += strspn(text, SEPARATORS); *text != '\0'; text += strspn(text, SEPARATORS)) {
        size_t length = strcspn(text, SEPARATORS);
        size_t kept = length - (text[length - 1] == '/');
        char *url;

        if (options->endpoint_count == ETCD_ENDPOINTS_MAX)
            return problem_set(why, "give at most %d URLs", ETCD_ENDPOINTS_MAX);
        url = options->endpoints[options->endpoint_count++];
        for (size_t i = 0; i < kept && kept < ETCD_URL_SIZE; i++)
            url[i] = (char)tolower((unsigned char)text[i]);
        url[kept < ETCD_URL_SIZE ? kept : 0] = '\0';
        if (!is_endpoint(url))
            return problem_set(why, "write each as https://HOST:PORT or http://HOST:PORT, with "
                                    "commas between them");
        text += length;
    }
    return true;
}

const char *endpoints_first_plain(const struct etcd_options *options)
{
    for (size_t i = 0; i < options->endpoint_count; i++) {
        if (has_scheme(options->endpoints[i], "http://"))
            return options->endpoints[i];
    }
    return NULL;
}
