#include "tests/support/keeper.h"

#include "client/core/session.h"
#include "shm/cluster/layout.h"
#include "tests/support/harness.h"

struct fake_keeper *fake_keeper_join(uint32_t ttl_ms)
{
    struct fake_keeper *keeper = scratch_alloc(sizeof *keeper);

    keeper->session = session_open("fake keeper");
    keeper->agent = &keeper->session->agent;
    keeper->table = &keeper->session->table;
    REQUIRE(cluster_clock_init() == 0);
    REQUIRE(cluster_join(keeper->agent) == 0);
    cluster_set_membership(
        keeper->table, &(struct membership){.incarnation = 1, .ttl_ms = ttl_ms, .host = "here"});
    fake_keeper_extend(keeper, ttl_ms);
    return keeper;
}

void fake_keeper_extend(struct fake_keeper *keeper, int64_t ms)
{
    REQUIRE(cluster_extend(keeper->table, cluster_clock_ns() + ms * MILLISECOND_NS));
}

void fake_keeper_set_time_left(struct fake_keeper *keeper, int64_t ms)
{
    atomic_store(&keeper->table->cluster.header->deadline_ns,
                 cluster_clock_ns() + ms * MILLISECOND_NS);
}

static uint32_t give(struct fake_keeper *keeper, const void *name, size_t length, unsigned modes)
{
    uint32_t tenure = tenure_find(keeper->table, name, length);
    struct tenure_copy copy;

    if (tenure == 0)
        tenure = tenure_add(keeper->table, name, length);
    if (tenure == 0)
        return 0;
    REQUIRE(tenure_read(keeper->table, tenure, &copy));
    if (keeper->revision < copy.token >> TOKEN_COUNTER_BITS)
        keeper->revision = copy.token >> TOKEN_COUNTER_BITS;
    tenure_rebase(keeper->table, tenure, ++keeper->revision);
    tenure_set(keeper->table, tenure, copy.modes | modes, copy.modes | modes);
    return tenure;
}

uint32_t fake_keeper_give(struct fake_keeper *keeper, const char *name, unsigned modes)
{
    uint32_t tenure = give(keeper, name, strlen(name), modes);

    REQUIRE(tenure != 0);
    return tenure;
}

static bool find_posted(const struct table *table, uint64_t session, struct petition_copy *out)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++)
        if (petition_read(table, slot, out) && out->state == PETITION_POSTED &&
            (session == 0 || out->id.session == session))
            return true;
    return false;
}

struct petition_copy *fake_keeper_await(struct fake_keeper *keeper, uint64_t session)
{
    struct petition_copy *petition = scratch_alloc(sizeof *petition);

    WAIT_UNTIL(find_posted(keeper->table, session, petition));
    return petition;
}

void fake_keeper_admit(struct fake_keeper *keeper, const struct petition_copy *petition)
{
    const unsigned char *name = petition->names;
    enum petition_state answer = PETITION_ADMITTED;

    for (uint32_t i = 0; i < petition->name_count; name += petition->lengths[i++])
        if (give(keeper, name, petition->lengths[i], mode_bit(petition->mode)) == 0 && i == 0)
            answer = PETITION_FULL;
    petition_answer(keeper->table, &petition->id, answer, NULL);
}

static void serve_slot(uint32_t slot, void *argument)
{
    static const char remote[] = "remote";
    struct fake_keeper *keeper = argument;
    const struct table *table = keeper->table;
    struct petition_copy petition;

    if (!petition_read(table, slot, &petition) || petition.state != PETITION_POSTED ||
        cluster_time_left_ns(table, cluster_term(table)) == 0)
        return;
    if (petition.lengths[0] < strlen(remote) ||
        memcmp(petition.names, remote, strlen(remote)) != 0) {
        fake_keeper_admit(keeper, &petition);
        return;
    }
    petition_set_blocker(table, &petition.id, "there");
    if (petition.is_try)
        petition_answer(table, &petition.id, PETITION_BUSY, NULL);
}

static void ignore_tenure(uint32_t tenure, void *argument)
{
    (void)tenure;
    (void)argument;
}

static _Noreturn void serve(uint64_t revision)
{
    hf_session *s = session_open("fake keeper's server");
    struct fake_keeper own = {s, &s->agent, &s->table, revision};
    struct cluster_news news = {serve_slot, ignore_tenure, &own};

    REQUIRE(cluster_is_in_use(own.table));
    for (uint32_t rings = 0;; cluster_await_ring(own.table, &rings))
        cluster_take_news(own.table, &news);
}

pid_t fake_keeper_serve(struct fake_keeper *keeper)
{
    pid_t pid = child_fork();

    if (pid == 0)
        serve(keeper->revision);
    return pid;
}
