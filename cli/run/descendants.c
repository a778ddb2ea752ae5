#include "cli/run/descendants.h"

#include "cli/common/command.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Of /proc/PID/stat, as proc_pid_stat(5) numbers them. */
    FIELD_NAME = 2,
    FIELD_PARENT = 4,
    FIELD_START_TIME = 22,
};

struct process {
    pid_t pid, parent;
    uint64_t start_time; /* tells it from a later one with the same pid */
};

static void list_add(struct process_list *list, struct process process)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->items = need(reallocarray(list->items, list->capacity, sizeof *list->items));
    }
    list->items[list->count++] = process;
}

static bool list_has(const struct process_list *list, const struct process *process)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].pid == process->pid && list->items[i].start_time == process->start_time)
            return true;
    }
    return false;
}

/* False if the process has gone. */
static bool process_read(pid_t pid, struct process *out)
{
    char path[32], text[1024];
    const char *at;
    ssize_t size;
    int fd;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    *out = (struct process){.pid = pid};
    /* The name may have any character in it, and ends at the last parenthesis. */
    at = strrchr(text, ')');
    for (int field = FIELD_NAME + 1; at != NULL && (at = strchr(at + 1, ' ')) != NULL; field++) {
        if (field == FIELD_PARENT)
            out->parent = (pid_t)strtol(at, NULL, 10);
        if (field == FIELD_START_TIME) {
            out->start_time = strtoull(at, NULL, 10);
            return true;
        }
    }
    return false;
}

static int compare_parents(const void *left, const void *right)
{
    pid_t a = ((const struct process *)left)->parent, b = ((const struct process *)right)->parent;

    return (a > b) - (a < b);
}

/* Every process that can be seen, in the order of their parents. */
static struct process_list list_all(void)
{
    DIR *directory = need(opendir("/proc"));
    struct process_list all = {0};

    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process process;

        if (pid > 0 && process_read(pid, &process))
            list_add(&all, process);
    }
    closedir(directory);
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_parents);
    return all;
}

static size_t first_child(const struct process_list *all, pid_t parent)
{
    size_t low = 0, high = all->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (all->items[middle].parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* This process's tree from the top down, without itself and the branches that are spared. */
static struct process_list list_tree(const struct process_list *strangers, pid_t spared_pid)
{
    struct process_list all = list_all(), tree = {0};

    /* Pids that are reused during the reading could make a circle, so the count is bounded. */
    for (size_t done = 0; done <= tree.count && tree.count < all.count; done++) {
        pid_t parent = done == 0 ? getpid() : tree.items[done - 1].pid;

        for (size_t i = first_child(&all, parent); i < all.count && all.items[i].parent == parent;
             i++) {
            if (all.items[i].pid != spared_pid && !list_has(strangers, &all.items[i]))
                list_add(&tree, all.items[i]);
        }
    }
    free(all.items);
    return tree;
}

/* The pidfd pins down one process, and its start time then shows that it is the listed one. */
static void process_signal(const struct process *process, int number)
{
    int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    struct process now;

    if (pidfd < 0)
        return;
    if (process_read(process->pid, &now) && now.start_time == process->start_time) {
        syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0);
        /* One that is stopped could not act on it. */
        if (number != SIGKILL)
            syscall(SYS_pidfd_send_signal, pidfd, SIGCONT, NULL, 0);
    }
    close(pidfd);
}

size_t descendants_signal(const struct descendants *descendants, pid_t spared_pid, int number)
{
    struct process_list tree = list_tree(&descendants->strangers, spared_pid);

    for (size_t i = 0; i < tree.count && number != 0; i++)
        process_signal(&tree.items[i], number);
    free(tree.items);
    return tree.count;
}

static bool proc_is_ours(void)
{
    char self[16] = "";

    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

int descendants_init(struct descendants *descendants)
{
    siginfo_t info;
    int pidfd;

    *descendants = (struct descendants){0};
    if (!proc_is_ours())
        return fail(EXIT_SYSTEM, "--cluster finds the command's processes in /proc; mount that "
                                 "for this PID namespace");
    pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (pidfd < 0 || close(pidfd) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail(EXIT_SYSTEM,
                    "--cluster could not stop the command's processes (%s); have the sandbox "
                    "allow pidfd_open, pidfd_send_signal and prctl",
                    strerror(errno));
    /* There are seldom any children, and this spares reading all of /proc. */
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
        descendants->strangers = list_tree(&(struct process_list){0}, 0);
    return EXIT_OK;
}

void descendants_deinit(struct descendants *descendants)
{
    free(descendants->strangers.items);
}
