/* reach tcp|udp PORT, or reach unix|abstract NAME: sends a word to a socket on this machine.
   With a third argument it first listens there itself, and then port 0 is any that is free. */
#include <arpa/inet.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

int main(int count, char **args) {
    int abstract = !strcmp(args[1], "abstract"), local = abstract || !strcmp(args[1], "unix");
    int family = local ? AF_UNIX : AF_INET, kind = strcmp(args[1], "udp") ? SOCK_STREAM : SOCK_DGRAM;
    struct sockaddr_in in = {AF_INET, htons(atoi(args[2])), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un un = {AF_UNIX, {0}};
    strncpy(un.sun_path + abstract, args[2], sizeof un.sun_path - 2);
    struct sockaddr *address = local ? (void *)&un : (void *)&in;
    socklen_t size = local ? offsetof(struct sockaddr_un, sun_path) + abstract + strlen(args[2]) : sizeof in;
    if (count > 3) {
        int server = socket(family, kind, 0);
        if (bind(server, address, size) || listen(server, 1) || getsockname(server, address, &size))
            return perror("listen"), 1;
    }
    int client = socket(family, kind, 0);
    if (client < 0 || connect(client, address, size) || write(client, "word", 4) < 0) return perror("reach"), 1;
    /* UDP reports a closed port with the next send. */
    if (kind == SOCK_DGRAM && write(client, "word", 4) < 0) return perror("reach"), 1;
    return 0;
}
