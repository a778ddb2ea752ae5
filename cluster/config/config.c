#include "cluster/config/config.h"

#include "cluster/config/endpoints.h"
#include "cluster/etcd/password.h"
#include "daemon/base/small_file.h"
#include "daemon/config/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define DEFAULT_STATE_DIR "/var/lib/holdfast-etcd"

enum form {
    FORM_ENDPOINTS,
    FORM_WORD, /* printable ASCII, without the key's forbidden characters */
    FORM_TEXT,
    FORM_DURATION,
    FORM_COUNT,
    FORM_OFFSET,
    FORM_ADDRESS,
};

enum {
    DAY_MS = 86400000,
};

#define AT(field) offsetof(struct cluster_config, field)

static const struct key {
    const char *name;
    size_t offset;
    enum form form;
    int64_t least, most; /* the value, or a text's length */
    const char *advice;
} keys[] = {
    {"endpoints", AT(etcd), FORM_ENDPOINTS, 0, 0, NULL},
    {"prefix", AT(prefix), FORM_WORD, 1, CLUSTER_PREFIX_SIZE - 1,
     "use up to 255 characters of ASCII, such as /holdfast, with no space, quote or backslash"},
    {"host", AT(host), FORM_WORD, 0, HOST_NAME_SIZE - 1,
     "use up to 63 characters of ASCII, with no space, quote, slash or backslash"},
    {"ttl", AT(ttl_ms), FORM_DURATION, CLUSTER_TTL_MIN_MS, CLUSTER_TTL_MAX_MS,
     "use a time from 1s to 1h with a unit, such as 10s"},
    {"idle_timeout", AT(idle_timeout_ms), FORM_DURATION, 1, DAY_MS,
     "use a time from 1ms to 24h with a unit, such as 60s"},
    {"max_idle_keys", AT(max_idle_keys), FORM_COUNT, 0, MAX_LOCKS_LIMIT, NULL},
    {"token_offset", AT(token_offset), FORM_OFFSET, 0, TOKEN_OFFSET_MAX, NULL},
    {"state_dir", AT(state_dir), FORM_TEXT, 1, PATH_MAX - 64, "give the path of a directory"},
    {"ca_file", AT(ca_file), FORM_TEXT, 0, PATH_MAX - 1, "give the path of a file"},
    {"cert_file", AT(cert_file), FORM_TEXT, 0, PATH_MAX - 1, "give the path of a file"},
    {"key_file", AT(key_file), FORM_TEXT, 0, PATH_MAX - 1, "give the path of a file"},
    {"user", AT(user), FORM_TEXT, 0, CLUSTER_USER_SIZE - 1, "use a name of up to 255 bytes"},
    {"password_file", AT(password_file), FORM_TEXT, 0, PATH_MAX - 1, "give the path of a file"},
    {"metrics_listen", AT(metrics_listen), FORM_ADDRESS, 0, 0,
     "use a numeric address and a port, such as 127.0.0.1:9756 or [::1]:9756, or off"},
};

static const struct key *const keys_end = keys + sizeof keys / sizeof *keys;

static const char *name_of(size_t index)
{
    return keys + index < keys_end ? keys[index].name : NULL;
}

static bool is_word(const char *text, const char *forbidden)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (!isgraph((unsigned char)*at) || strchr(forbidden, *at) != NULL)
            return false;
    }
    return true;
}

static bool is_host_name(const char *text)
{
    return is_word(text, "\"'\\/");
}

static bool assign_text(const struct key *key, char *field, const char *value)
{
    bool is_prefix = key->offset == AT(prefix);
    size_t length = strlen(value);

    while (is_prefix && length > 0 && value[length - 1] == '/')
        length--;
    if ((int64_t)length < key->least || (int64_t)length > key->most ||
        (key->form == FORM_WORD && !(is_prefix ? is_word(value, "\"'\\") : is_host_name(value))))
        return false;
    memcpy(field, value, length);
    field[length] = '\0';
    return true;
}

static bool assign_number(const struct key *key, void *field, const char *value,
                          struct problem *why)
{
    int64_t number = strtoll(value, NULL, 10);

    if (value[0] == '\0' || value[strspn(value, "0123456789")] != '\0' || number > key->most)
        return problem_set(why, "use a whole number from 0 to %" PRId64, key->most);
    if (key->form == FORM_COUNT)
        *(uint32_t *)field = (uint32_t)number;
    else
        *(int64_t *)field = number;
    return true;
}

static bool assign_value(const struct key *key, void *field, const char *value, struct problem *why)
{
    uint32_t *ms = field;

    if (key->advice != NULL)
        problem_set(why, "%s", key->advice);
    switch (key->form) {
    case FORM_ENDPOINTS:
        return endpoints_parse(field, value, why);
    case FORM_WORD:
    case FORM_TEXT:
        return assign_text(key, field, value);
    case FORM_DURATION:
        return value_duration(value, ms) && *ms >= key->least && *ms <= key->most;
    case FORM_COUNT:
    case FORM_OFFSET:
        return assign_number(key, field, value, why);
    case FORM_ADDRESS:
        return value_address(value, field);
    }
    return false;
}

static bool assign(const struct line *line, const char *path, unsigned number, void *config,
                   struct problem *problem)
{
    char value[VALUE_SIZE];
    struct problem why;
    const struct key *key;
    size_t index;

    (void)path, (void)number;
    if (!spelling_find(line->key, name_of, "holdfast-etcd.conf(5)", &index, problem))
        return false;
    key = &keys[index];
    value_unquote(line->value, value);
    /* This one is not shown, since it may have a password in it. */
    if (key->form == FORM_ENDPOINTS && strchr(value, '@') != NULL)
        return problem_set(problem, "endpoints cannot name a user; set user and password_file");
    if (key->form == FORM_ENDPOINTS && line->doubt == DOUBT_STRONG)
        return problem_set(problem, "\";\" begins a comment; put commas between the endpoints");
    return assign_value(key, (char *)config + key->offset, value, &why) ||
           problem_set(problem, "%s cannot be \"%s\": %s", key->name, SHOWN(value), why.text);
}

static void set_defaults(struct cluster_config *config)
{
    *config = (struct cluster_config){
        .etcd = {.ca_file = config->ca_file,
                 .cert_file = config->cert_file,
                 .key_file = config->key_file,
                 .user = config->user,
                 .password_file = config->password_file},
        .prefix = "/holdfast",
        .ttl_ms = 10000,
        .idle_timeout_ms = 60000,
        .max_idle_keys = 100000,
        .state_dir = DEFAULT_STATE_DIR,
    };
}

static void default_host(struct cluster_config *config)
{
    struct utsname system;

    if (config->host[0] == '\0' && uname(&system) == 0 && is_host_name(system.nodename))
        snprintf(config->host, sizeof config->host, "%.*s", HOST_NAME_SIZE - 1, system.nodename);
}

static bool check_combination(const struct cluster_config *config, struct problem *problem)
{
    const char *plain = endpoints_first_plain(&config->etcd);

    if (config->etcd.endpoint_count == 0)
        return problem_set(problem, "endpoints is not set, and has no default; set it to etcd's "
                                    "client URLs, as holdfast-etcd.conf(5) describes");
    if (config->host[0] == '\0')
        return problem_set(problem, "this host's name is not printable ASCII; set host");
    if (etcd_is_set(config->user) != etcd_is_set(config->password_file))
        return problem_set(problem, "user and password_file go together; set both or neither");
    if (etcd_is_set(config->key_file) && !etcd_is_set(config->cert_file))
        return problem_set(problem, "key_file needs cert_file; set both or neither");
    if (plain != NULL && (etcd_is_set(config->ca_file) || etcd_is_set(config->cert_file)))
        return problem_set(problem,
                           "%s would do without TLS; write https://, or remove ca_file, cert_file "
                           "and key_file",
                           plain);
    return true;
}

static bool check_readable(const char *name, const char *path, struct problem *problem)
{
    char first;
    ssize_t result = etcd_is_set(path) ? small_file_read(path, &first, sizeof first) : 0;

    return result >= 0 ||
           problem_set(problem, "cannot read %s %s: %s", name, SHOWN(path), strerror((int)-result));
}

static bool check_files(const struct cluster_config *config, struct problem *problem)
{
    char password[PASSWORD_FILE_MAX + 1];
    bool are_sound = check_readable("ca_file", config->ca_file, problem) &&
                     check_readable("cert_file", config->cert_file, problem) &&
                     check_readable("key_file", config->key_file, problem) &&
                     (!etcd_is_set(config->password_file) ||
                      password_read(config->password_file, password, problem));

    explicit_bzero(password, sizeof password);
    return are_sound;
}

bool cluster_config_load(struct cluster_config *config, const struct config_source *source,
                         struct problem *problem)
{
    set_defaults(config);
    if (!source_read(source, &(struct source_reader){assign, config}, problem))
        return false;
    default_host(config);
    return check_combination(config, problem) && check_files(config, problem);
}

static void print_text(const char *text, FILE *out)
{
    const char *quote = strchr(text, '"') != NULL ? "'" : "\"";

    if (strpbrk(text, "#;") == NULL)
        quote = "";
    if (text[0] != '\0')
        fprintf(out, " %s%s%s", quote, text, quote);
}

static void print_value(const struct key *key, const void *field, FILE *out)
{
    const struct etcd_options *etcd = field;
    const uint32_t *number = field;

    switch (key->form) {
    case FORM_ENDPOINTS:
        for (size_t i = 0; i < etcd->endpoint_count; i++)
            fprintf(out, "%s %s", i > 0 ? "," : "", etcd->endpoints[i]);
        break;
    case FORM_WORD:
    case FORM_TEXT:
        print_text(field, out);
        break;
    case FORM_DURATION:
        if (*number % 1000 == 0)
            fprintf(out, " %" PRIu32 "s", *number / 1000);
        else
            fprintf(out, " %" PRIu32 "ms", *number);
        break;
    case FORM_COUNT:
        fprintf(out, " %" PRIu32, *number);
        break;
    case FORM_OFFSET:
        fprintf(out, " %" PRId64, *(const int64_t *)field);
        break;
    case FORM_ADDRESS:
        print_text(etcd_is_set(field) ? field : "off", out);
        break;
    }
}

void cluster_config_print(const struct cluster_config *config, FILE *out)
{
    for (const struct key *key = keys; key < keys_end; key++) {
        fprintf(out, "%s =", key->name);
        print_value(key, (const char *)config + key->offset, out);
        fputc('\n', out);
    }
}
