/* Makes folders whose names follow each other in one buffer, while a timer interrupts the calls. It does not try again,
   and says how many of those that it was told were made are missing. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static void ignore(int signal) { (void)signal; }

int main(void) {
    struct sigaction action = {.sa_handler = ignore};
    sigaction(SIGALRM, &action, NULL);
    char name[16];
    int missing = 0;
    for (int turn = 0; turn < 3000; turn++) {
        snprintf(name, sizeof name, "%d", turn);
        struct itimerval timer = {.it_value.tv_usec = turn % 2 ? 0 : 1 + turn % 300};
        setitimer(ITIMER_REAL, &timer, NULL);
        /* All six arguments are given, so that no stray register tells one call from the next. */
        if (!syscall(SYS_mkdirat, (long)AT_FDCWD, name, 0777L, 0L, 0L, 0L)) {
            missing += access(name, F_OK) != 0;
        } else if (errno != EINTR) {
            return perror(name), 1;
        }
    }
    printf("%d folders are missing\n", missing);
    return 0;
}
