#include "tests/sweep/tracee.h"

#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Offsets for PTRACE_PEEKUSER and PTRACE_POKEUSER. */
#ifdef __x86_64__
#define USER_PC offsetof(struct user, regs.rip)
#define USER_SP offsetof(struct user, regs.rsp)
#define USER_SYSCALL offsetof(struct user, regs.orig_rax)
#define USER_DEBUG offsetof(struct user, u_debugreg)
#define CAN_TRACE true
#else
#define USER_PC 0
#define USER_SP 0
#define USER_SYSCALL 0
#define USER_DEBUG 0
#define CAN_TRACE false
#endif

enum debug_register {
    BREAK_TARGET = 0,
    BREAK_EXIT = 1,
    BREAK_CONTROL = 7, /* has bit 2n set to enable breakpoint n */
};

enum {
    ENABLE_TARGET = 1,
    ENABLE_EXIT = 4,
};

static uint64_t peek(const struct tracee *tracee, int request, uint64_t address)
{
    errno = 0;
    long value = ptrace(request, tracee->thread, address, 0L);
    REQUIRE(errno == 0);
    return (uint64_t)value;
}

static bool try_set(pid_t thread, enum debug_register which, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, thread, USER_DEBUG + which * sizeof(long), value) == 0;
}

static void set(const struct tracee *tracee, enum debug_register which, uint64_t value)
{
    REQUIRE(try_set(tracee->thread, which, value));
}

static int await(pid_t thread)
{
    int status;

    REQUIRE(waitpid(thread, &status, __WALL) == thread);
    return status;
}

/* Waits for the next trap or the end, dealing with signals. request has just resumed it. */
static int await_trap(struct tracee *tracee, int request)
{
    for (;;) {
        int status = await(tracee->thread);
        long signal = WSTOPSIG(status);

        if (!WIFSTOPPED(status) || signal == SIGTRAP)
            return status;
        if (signal == CUE_SIGNAL && tracee->on_cue != NULL)
            tracee->on_cue();
        if (signal == CUE_SIGNAL || signal == SIGCONT || signal == SIGSTOP)
            signal = 0;
        REQUIRE(ptrace(request, tracee->thread, 0L, signal) == 0);
    }
}

static void await_pc(struct tracee *tracee, int request)
{
    int status = await_trap(tracee, request);

    if (!WIFSTOPPED(status))
        FAIL("the traced process ended early, with wait status %#x", status);
    tracee->pc = peek(tracee, PTRACE_PEEKUSER, USER_PC);
}

static void resume(struct tracee *tracee, int request)
{
    REQUIRE(ptrace(request, tracee->thread, 0L, 0L) == 0);
    await_pc(tracee, request);
}

static void do_nothing(void)
{
}

/* Called through this, it cannot be inlined, so a breakpoint on it is hit. */
static void (*volatile const landmark)(void) = do_nothing;

void tracing_require(void)
{
    if (!CAN_TRACE)
        test_skip("the sweep is written for x86-64");
    pid_t pid = child_fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0)
            raise(SIGSTOP);
        landmark();
        _exit(0);
    }
    int status = await(pid);
    bool works = WIFSTOPPED(status) && try_set(pid, BREAK_TARGET, (uintptr_t)landmark) &&
                 try_set(pid, BREAK_CONTROL, ENABLE_TARGET) &&
                 ptrace(PTRACE_CONT, pid, 0L, 0L) == 0 && WIFSTOPPED(status = await(pid));
    if (WIFSTOPPED(status))
        tracee_kill(&(struct tracee){.pid = pid, .thread = pid});
    if (!works)
        test_skip("ptrace or its hardware breakpoints are refused here");
}

static uint64_t auxiliary_value(pid_t pid, uint64_t type)
{
    uint64_t pairs[64][2] = {{0}};
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0 && read(fd, pairs, sizeof pairs) > 0);
    close(fd);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == type)
            return pairs[i][1];
    return 0;
}

/* Every process has the same vDSO, at an address of its own. */
static struct range vdso_of(pid_t pid)
{
    const ElfW(Ehdr) *own = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    uint64_t start = auxiliary_value(pid, AT_SYSINFO_EHDR);

    if (own == NULL)
        return (struct range){0};
    const ElfW(Phdr) *segment = (const void *)((const char *)own + own->e_phoff);
    return (struct range){start, start + segment->p_memsz};
}

void tracee_await_adoption(void)
{
    REQUIRE(ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0);
    raise(SIGSTOP);
}

struct tracee tracee_adopt(pid_t pid)
{
    int status = await(pid);

    if (!WIFSTOPPED(status))
        FAIL("the child ended before it was traced, with wait status %#x", status);
    return (struct tracee){.pid = pid, .thread = pid, .vdso = vdso_of(pid)};
}

static pid_t find_thread(pid_t pid, const char *name)
{
    char path[64];
    pid_t found = 0;

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    REQUIRE(tasks != NULL);
    for (const struct dirent *task; found == 0 && (task = readdir(tasks)) != NULL;) {
        pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);
        char comm[32] = "";

        snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, thread);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (read(fd, comm, sizeof comm - 1) > 0 && strstr(comm, name))
            found = thread;
        close(fd);
    }
    closedir(tasks);
    return found;
}

struct tracee tracee_seize(pid_t pid, const char *thread_name)
{
    pid_t thread;

    WAIT_UNTIL((thread = find_thread(pid, thread_name)) != 0);
    if (ptrace(PTRACE_SEIZE, thread, 0L, 0L) < 0)
        test_skip("ptrace may not attach to a running child here");
    REQUIRE(ptrace(PTRACE_INTERRUPT, thread, 0L, 0L) == 0 && WIFSTOPPED(await(thread)));
    return (struct tracee){.pid = pid, .thread = thread, .vdso = vdso_of(pid)};
}

/* At a function's first instruction. */
static uint64_t return_address(const struct tracee *tracee)
{
    return peek(tracee, PTRACE_PEEKDATA, peek(tracee, PTRACE_PEEKUSER, USER_SP));
}

void tracee_aim(struct tracee *tracee, uint64_t function)
{
    set(tracee, BREAK_TARGET, function);
    set(tracee, BREAK_CONTROL, ENABLE_TARGET);
    REQUIRE(ptrace(PTRACE_CONT, tracee->thread, 0L, 0L) == 0);
}

void tracee_await_call(struct tracee *tracee)
{
    await_pc(tracee, PTRACE_CONT);
    tracee->exit = return_address(tracee);
    set(tracee, BREAK_EXIT, tracee->exit);
    set(tracee, BREAK_CONTROL, 0);
}

bool tracee_run_to(struct tracee *tracee, uint64_t pc, uint32_t times)
{
    set(tracee, BREAK_TARGET, pc);
    set(tracee, BREAK_CONTROL, ENABLE_TARGET | ENABLE_EXIT);
    for (; times > 0 && tracee->pc != tracee->exit; times--)
        resume(tracee, PTRACE_CONT);
    set(tracee, BREAK_CONTROL, 0);
    return tracee->pc != tracee->exit;
}

bool tracee_step(struct tracee *tracee)
{
    for (uint64_t before = tracee->pc; tracee->pc == before;)
        resume(tracee, PTRACE_SINGLESTEP);
    if (tracee->pc == tracee->exit)
        return false;
    tracee->has_left_stepped =
        tracee->stepped.end != 0 && !range_contains(tracee->stepped, tracee->pc);
    if (tracee->has_left_stepped || range_contains(tracee->vdso, tracee->pc))
        return tracee_run_to(tracee, return_address(tracee), 1);
    return true;
}

/* tracee->exit says whether it is inside a system call. */
long tracee_next_syscall(struct tracee *tracee)
{
    if (tracee->exit != 0)
        resume(tracee, PTRACE_SYSCALL);
    resume(tracee, PTRACE_SYSCALL);
    tracee->exit = tracee->pc;
    return (long)peek(tracee, PTRACE_PEEKUSER, USER_SYSCALL);
}

void tracee_stop(struct tracee *tracee)
{
    REQUIRE(ptrace(PTRACE_CONT, tracee->thread, 0L, (long)SIGSTOP) == 0);
    int status = await(tracee->thread);
    REQUIRE(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
    REQUIRE(peek(tracee, PTRACE_PEEKUSER, USER_PC) == tracee->pc);
}

int tracee_finish(struct tracee *tracee)
{
    child_continue(tracee->pid);
    REQUIRE(ptrace(PTRACE_CONT, tracee->thread, 0L, 0L) == 0);
    int status = await_trap(tracee, PTRACE_CONT);
    REQUIRE(!WIFSTOPPED(status));
    child_disown(tracee->pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void tracee_kill(struct tracee *tracee)
{
    REQUIRE(kill(tracee->pid, SIGKILL) == 0);
    if (tracee->thread != tracee->pid)
        REQUIRE(WIFSIGNALED(await(tracee->thread)));
    REQUIRE(WIFSIGNALED(await(tracee->pid)));
    child_disown(tracee->pid);
}

static uint64_t symbol_value(const char *name)
{
    static const char *symbols;
    char line[64];

    if (symbols == NULL)
        symbols = RUN("nm", "-P", build_path("holdfastd"))->out;
    snprintf(line, sizeof line, "\n%s ", name);
    const char *found = strstr(symbols, line);
    if (found == NULL && !strstr(symbols, "\nmain "))
        test_skip("nm finds no symbols in holdfastd");
    if (found == NULL)
        FAIL("holdfastd has no function %s", name);
    return strtoull(found + strlen(line) + strlen("T "), NULL, 16);
}

uint64_t daemon_symbol(pid_t pid, const char *name)
{
    return auxiliary_value(pid, AT_ENTRY) - symbol_value("_start") + symbol_value(name);
}
