#include "daemon/jobs/workers.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/problem.h"
#include "daemon/base/thread.h"
#include "daemon/files/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>

struct worker {
    struct job_context context; /* first, so that a context leads to its worker */
    struct workers *workers;
    pthread_t thread;
    struct problem outage;
    bool yielding;
};

struct workers {
    int wake_fd;
    int64_t started_s;
    pthread_mutex_t mutex; /* guards all below, and is never held across a wait */
    pthread_cond_t work, table_unused;
    struct job *first, **last;
    unsigned queued, started, busy, yielding, table_users;
    bool stopping;
    const struct agent *agents;
    const struct registry *registry;
    struct problem outage;
    struct roster roster; /* while there is no registry */
    int liveness_fd, table_fd;
    struct worker threads[WORKER_COUNT];
};

struct workers *workers_new(int wake_fd)
{
    struct workers *workers = calloc(1, sizeof *workers);

    if (workers == NULL)
        return NULL;
    workers->wake_fd = wake_fd;
    workers->liveness_fd = workers->table_fd = -1;
    workers->started_s = time(NULL);
    workers->last = &workers->first;
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->work, NULL);
    pthread_cond_init(&workers->table_unused, NULL);
    return workers;
}

static struct job *take_job_locked(struct workers *workers)
{
    struct job *job = workers->first;

    workers->first = job->next;
    if (workers->first == NULL)
        workers->last = &workers->first;
    workers->queued--;
    return job;
}

static void run_job(struct worker *worker, struct job *job, const struct agent *agent)
{
    if (agent != NULL && !storage_table_is_sound(agent->table)) {
        worker->context.agent = NULL;
        worker->context.registry = NULL;
        problem_set(&worker->outage, "the table was retired: %s",
                    retirement_text(GET(agent->table->header->retired)));
    }
    worker->context.outage = worker->context.agent == NULL ? worker->outage.text : NULL;
    job->run(job, &worker->context);
    if (agent != NULL && table_is_retired(agent->table))
        eventfd_write(worker->workers->wake_fd, 1);
}

static void work(void *arg)
{
    struct worker *worker = arg;
    struct workers *workers = worker->workers;

    pthread_mutex_lock(&workers->mutex);
    while (!workers->stopping) {
        const struct agent *agent = NULL;
        struct job *job;

        if (workers->first == NULL) {
            pthread_cond_wait(&workers->work, &workers->mutex);
            continue;
        }
        job = take_job_locked(workers);
        if (workers->agents != NULL)
            agent = &workers->agents[worker - workers->threads];
        worker->context = (struct job_context){.agent = agent,
                                               .registry = workers->registry,
                                               .table_fd = agent != NULL ? workers->table_fd : -1,
                                               .started_s = workers->started_s};
        worker->outage = workers->outage;
        workers->busy++;
        workers->table_users += agent != NULL;
        pthread_mutex_unlock(&workers->mutex);

        run_job(worker, job, agent);

        pthread_mutex_lock(&workers->mutex);
        workers->busy--;
        workers->yielding -= worker->yielding;
        worker->yielding = false;
        if (agent != NULL && --workers->table_users == 0)
            pthread_cond_signal(&workers->table_unused);
    }
    pthread_mutex_unlock(&workers->mutex);
}

int workers_submit(struct workers *workers, struct job *job)
{
    int error = -EBUSY;

    pthread_mutex_lock(&workers->mutex);
    if (!workers->stopping && workers->busy + workers->queued >= workers->started &&
        workers->started < WORKER_COUNT) {
        struct worker *worker = &workers->threads[workers->started];

        worker->workers = workers;
        workers->started += thread_start(&worker->thread, "hf-worker", work, worker) == 0;
    }
    if (!workers->stopping && workers->started > 0 && workers->queued < WORKERS_QUEUE_MAX) {
        job->next = NULL;
        *workers->last = job;
        workers->last = &job->next;
        workers->queued++;
        pthread_cond_signal(&workers->work);
        error = 0;
    }
    pthread_mutex_unlock(&workers->mutex);
    return error;
}

bool workers_need_back(const struct job_context *context, bool overdue)
{
    struct worker *worker = (struct worker *)context;
    struct workers *workers = worker->workers;
    bool needed;

    pthread_mutex_lock(&workers->mutex);
    if (overdue && !worker->yielding &&
        workers->queued > workers->started - workers->busy + workers->yielding) {
        worker->yielding = true;
        workers->yielding++;
    }
    needed = worker->yielding || workers->stopping ||
             (context->agent != NULL && workers->agents == NULL);
    pthread_mutex_unlock(&workers->mutex);
    return needed;
}

void workers_set_table_file(struct workers *workers, int table_fd)
{
    pthread_mutex_lock(&workers->mutex);
    workers->table_fd = table_fd;
    pthread_mutex_unlock(&workers->mutex);
}

void workers_attach(struct workers *workers, const struct agent agents[WORKER_COUNT],
                    const struct registry *registry)
{
    pthread_mutex_lock(&workers->mutex);
    workers->agents = agents;
    workers->registry = registry;
    roster_deinit(&workers->roster);
    pthread_mutex_unlock(&workers->mutex);
}

void workers_detach(struct workers *workers, const char *outage)
{
    pthread_mutex_lock(&workers->mutex);
    if (workers->agents != NULL)
        roster_take(&workers->roster, workers->registry, workers->agents->table->slot_count);
    workers->agents = NULL;
    workers->registry = NULL;
    problem_set(&workers->outage, "%s", outage);
    while (workers->table_users > 0)
        pthread_cond_wait(&workers->table_unused, &workers->mutex);
    pthread_mutex_unlock(&workers->mutex);
}

void workers_set_liveness(struct workers *workers, int liveness_fd)
{
    pthread_mutex_lock(&workers->mutex);
    descriptor_close(&workers->liveness_fd);
    workers->liveness_fd = fcntl(liveness_fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&workers->mutex);
}

int workers_recall(const struct job_context *context, struct roster *roster)
{
    struct workers *workers = ((const struct worker *)context)->workers;
    int fd;

    pthread_mutex_lock(&workers->mutex);
    fd = fcntl(workers->liveness_fd, F_DUPFD_CLOEXEC, 0);
    if (roster != NULL && workers->agents != NULL)
        roster_take(roster, workers->registry, workers->agents->table->slot_count);
    else if (roster != NULL)
        roster_copy(roster, &workers->roster);
    pthread_mutex_unlock(&workers->mutex);
    return fd;
}

void workers_stop(struct workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->work);
    pthread_mutex_unlock(&workers->mutex);
    for (unsigned i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i].thread, NULL);
    while (workers->first != NULL) {
        struct job *job = take_job_locked(workers);

        job->run(job, NULL);
    }
}

void workers_free(struct workers *workers)
{
    if (workers == NULL)
        return;
    roster_deinit(&workers->roster);
    descriptor_close(&workers->liveness_fd);
    pthread_cond_destroy(&workers->table_unused);
    pthread_cond_destroy(&workers->work);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}
