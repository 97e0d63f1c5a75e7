/* other_kernel LANDLOCK NAMESPACES PROGRAM...: runs a program, and all that it starts, as if on another system.

   LANDLOCK    the version that the kernel is to report, or "own". With 1, seccomp is that of Linux 5.13 too.
   NAMESPACES  "allowed"; "refused", as by Docker's defaults; or "useless", as under Ubuntu's AppArmor, where they
               can be entered and nothing can be mounted.

   A filter can only make a call fail, so the version is given by tracing. That part is for x86-64. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ASK_FOR_VERSION = 1, ADD_AND_SEND = 2, WAIT_KILLABLE = 32 };

static void fail(const char *what) {
    perror(what);
    exit(125);
}

/* Takes `action` on `call` when the bits `mask` of its argument are `value`. */
static void filter(int call, int argument, unsigned mask, unsigned value, unsigned action) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * argument),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) fail("seccomp");
}

static void refuse(int call, int error) { filter(call, 0, 0, 0, SECCOMP_RET_ERRNO | error); }

static void become(int landlock, const char *namespaces, char **program) {
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) fail("prctl");
    if (!strcmp(namespaces, "refused")) {
        refuse(SYS_unshare, EPERM);
        refuse(SYS_pidfd_getfd, EPERM);
        refuse(SYS_clone3, ENOSYS);
    }
    if (strcmp(namespaces, "allowed")) refuse(SYS_mount, EACCES);
    if (landlock >= 0) filter(SYS_landlock_create_ruleset, 2, ~0u, ASK_FOR_VERSION, SECCOMP_RET_TRACE);
    if (landlock == 1) {
        filter(SYS_seccomp, 1, WAIT_KILLABLE, WAIT_KILLABLE, SECCOMP_RET_ERRNO | EINVAL);
        filter(SYS_ioctl, 1, ~0u, SECCOMP_IOCTL_NOTIF_ADDFD, SECCOMP_RET_TRACE);
    }
    execvp(*program, program);
    fail(*program);
}

static void answer(pid_t thread, int landlock) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, 0, &registers)) return;
    if (registers.orig_rax == SYS_ioctl) {
        long flags = ptrace(PTRACE_PEEKDATA, thread, registers.rdx + offsetof(struct seccomp_notif_addfd, flags), 0);
        if (!(flags & ADD_AND_SEND)) return;
        registers.rax = -EINVAL;
    } else {
        registers.rax = landlock ? landlock : -ENOSYS;
    }
    registers.orig_rax = -1;
    ptrace(PTRACE_SETREGS, thread, 0, &registers);
}

static int trace(pid_t child, int landlock) {
    for (;;) {
        int status;
        pid_t thread = waitpid(-1, &status, __WALL);
        if (thread < 0) fail("waitpid");
        if (!WIFSTOPPED(status)) {
            if (thread == child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        int event = status >> 16;
        long signal = WSTOPSIG(status);
        if (event == PTRACE_EVENT_SECCOMP) answer(thread, landlock);
        int stays_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
        ptrace(stays_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread, 0, event ? 0 : signal);
    }
}

int main(int count, char **args) {
    if (count < 4) return fputs("usage: other_kernel LANDLOCK NAMESPACES PROGRAM...\n", stderr), 125;
    if (!strcmp(args[1], "own")) become(-1, args[2], args + 3);
    int landlock = atoi(args[1]), traced[2];
    if (pipe(traced)) fail("pipe");
    pid_t child = fork();
    if (!child) {
        char nothing;
        close(traced[1]);
        if (read(traced[0], &nothing, 1) < 0) fail("read");
        close(traced[0]);
        become(landlock, args[2], args + 3);
    }
    long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    if (child < 0 || ptrace(PTRACE_SEIZE, child, 0, options)) fail("ptrace");
    close(traced[1]);
    return trace(child, landlock);
}
