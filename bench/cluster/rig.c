#include "bench/cluster/rig.h"

#include "bench/cluster/gateway.h"
#include "bench/harness/job.h"
#include "process/private_daemon.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    LOCK_TIMEOUT_MS = 60 * 1000
};

/* The socket keeps the port from others until etcd, which sets SO_REUSEADDR too, listens there. */
static int reserve_port(char url[32])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, (struct sockaddr *)&address, size) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        bench_fail("cannot find a free port on loopback: %s", strerror(errno));
    snprintf(url, 32, "http://127.0.0.1:%u", ntohs(address.sin_port));
    return fd;
}

static bool start_etcd(struct rig *rig)
{
    char peer_url[32], cluster[48], data[PATH_MAX];
    int client_fd = reserve_port(rig->url), peer_fd = reserve_port(peer_url);
    /* On a disk, since most of a write's time can be its fdatasync. */
    bool is_up = site_create(&rig->etcd, "/var/tmp");

    snprintf(cluster, sizeof cluster, "default=%s", peer_url);
    snprintf(data, sizeof data, "%s/data", rig->etcd.directory);

    /* clang-format off */
    const char *const argv[] = {
        "etcd", "--data-dir", data, "--initial-cluster", cluster,
        "--listen-client-urls", rig->url, "--advertise-client-urls", rig->url,
        "--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url, NULL};
    /* clang-format on */

    is_up = is_up && site_serve(&rig->etcd, argv, gateway_answers, rig->url);
    close(client_fd);
    close(peer_fd);
    return is_up;
}

static bool grants_keys(const char *socket)
{
    hf_session *s;

    if (hf_connect(socket, "probe", &s) != HF_OK)
        return false;

    bool grants = hf_lock(s, hf_cluster_name(socket), HF_EXCLUSIVE, 0, 1000) == HF_OK;

    hf_disconnect(s);
    return grants;
}

static bool start_host(struct rig *rig, unsigned index)
{
    struct rig_host *host = &rig->hosts[index];
    char endpoints[64], name[32], state[PATH_MAX];

    if (!site_create(&host->daemon, NULL) || !site_create(&host->keeper, "/var/tmp"))
        return false;
    memcpy(stpcpy(host->socket, host->daemon.directory), PRIVATE_DAEMON_SOCKET,
           sizeof PRIVATE_DAEMON_SOCKET);
    snprintf(endpoints, sizeof endpoints, "--set=endpoints=%s", rig->url);
    snprintf(name, sizeof name, "--set=host=host%u", index);
    snprintf(state, sizeof state, "--set=state_dir=%s", host->keeper.directory);

    const char *const argv[] = {"holdfast-etcd", "--config=/dev/null",
                                "--socket",      host->socket,
                                endpoints,       name,
                                state,           NULL};

    return site_serve_holdfast(&host->daemon, NULL, host->socket) &&
           site_serve(&host->keeper, argv, grants_keys, host->socket);
}

bool rig_start(struct rig *rig, unsigned host_count)
{
    *rig = (struct rig){.host_count = host_count};
    if (!start_etcd(rig))
        return false;
    for (unsigned index = 0; index < host_count; index++) {
        if (!start_host(rig, index))
            return false;
    }
    return true;
}

/* Nothing of it is kept, so it need not give its keys back or save its data. */
static void discard(struct site *site)
{
    if (site->server > 0)
        kill(site->server, SIGKILL);
    site_destroy(site);
}

void rig_stop(struct rig *rig)
{
    for (unsigned index = 0; index < rig->host_count; index++) {
        discard(&rig->hosts[index].keeper);
        discard(&rig->hosts[index].daemon);
    }
    discard(&rig->etcd);
}

hf_session *rig_connect(const struct rig *rig, unsigned host)
{
    hf_session *s;

    if (hf_connect(rig->hosts[host].socket, "bench", &s) != HF_OK)
        bench_fail("hf_connect: %s", hf_errmsg(NULL));
    return s;
}

void rig_lock(hf_session *s, hf_key key)
{
    if (hf_lock(s, key, HF_EXCLUSIVE, 0, LOCK_TIMEOUT_MS) != HF_OK)
        bench_fail("hf_lock: %s", hf_errmsg(s));
}

void rig_unlock(hf_session *s, hf_key key)
{
    if (hf_unlock(s, key, HF_EXCLUSIVE, 0) != HF_OK)
        bench_fail("hf_unlock: %s", hf_errmsg(s));
}

int64_t rig_revision(const struct rig *rig)
{
    struct gateway *gateway = gateway_open(rig->url);
    int64_t revision =
        number_at(gateway_call(gateway, "kv/range", "{\"key\":\"AA==\"}"), "/header/revision");

    gateway_close(gateway);
    return revision;
}

double server_time_ns(const struct site *site)
{
    clockid_t clock;

    if (clock_getcpuclockid(site->server, &clock) != 0)
        bench_fail("a server has ended; see %s/log", site->directory);
    return (double)clock_read_ns(clock);
}

double server_bytes(const struct site *site)
{
    static const char field[] = "Anonymous:";
    char path[64], line[256];

    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", (int)site->server);

    FILE *file = fopen(path, "re");

    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            fclose(file);
            return strtod(line + strlen(field), NULL) * 1024;
        }
    }
    bench_fail("cannot read %s", path);
}

double host_bytes(const struct rig_host *host)
{
    char path[PATH_MAX];
    struct stat facts;

    snprintf(path, sizeof path, "%s/table", host->daemon.directory);
    if (stat(path, &facts) != 0)
        bench_fail("cannot see %s: %s", path, strerror(errno));
    return (double)facts.st_blocks * 512 + server_bytes(&host->keeper);
}
