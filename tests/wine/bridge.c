/* A Windows program that runs a Linux one, since Git's bash hangs under Wine as soon as it forks.
 *
 * A copy named `git.exe` runs the link `git` that lies beside it. A program under Wine can make Linux's system calls
 * itself, but its pipes are Wine's own, so the bytes are carried across. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* Linux's numbers on x86-64. */
enum { READ = 0, WRITE = 1, CLOSE = 3, SIGACTION = 13, SIGMASK = 14, PIPE = 22, DUP2 = 33, FORK = 57, EXECVE = 59 };
enum { EXIT = 60, WAIT4 = 61, CHDIR = 80, SETSID = 112, CLOSE_RANGE = 436 };
enum { INTERRUPTED = -4, SIGNAL_PIPE = 13, SET_MASK = 2 };

/* Descriptor 3 closes when this program ends, as it does with its job. All that it has started then ends too. */
static char KEEPER[] = "( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec \"$@\" 3<&-";

static INT64 call(INT64 number, INT64 a, INT64 b, INT64 c, INT64 d) {
  INT64 result;
  do {
    register INT64 fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
  } while (result == INTERRUPTED);
  return result;
}

/* The text in UTF-8, with each path on drive Z, which is Linux's root, as Linux spells it. */
static char *for_linux(const WCHAR *wide) {
  int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  char *text = malloc(size), *end = text;
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
  char previous = 0;
  BOOL is_path = FALSE;
  for (char *next = text; *next; previous = *next++) {
    if (next[0] == 'Z' && next[1] == ':' && (next[2] == '/' || next[2] == '\\') && !isalnum((unsigned char)previous)) {
      /* Within a line of shell, a backslash is bash's to read. */
      is_path |= !previous || previous == '=';
      next += 2;
    }
    *end++ = is_path && *next == '\\' ? '/' : *next;
  }
  *end = 0;
  return text;
}

static char **environment(void) {
  char **variables = calloc(4096, sizeof *variables), **end = variables;
  for (WCHAR *next = GetEnvironmentStringsW(); *next; next += wcslen(next) + 1) {
    char *variable = *end++ = for_linux(next);
    if (_strnicmp(variable, "PATH=", 5)) continue;
    memcpy(variable, "PATH", 4);
    for (char *separator; (separator = strchr(variable, ';'));) *separator = ':';
  }
  return variables;
}

static int pipes[4][2];

static DWORD WINAPI carry_input(void *unused) {
  static char bytes[65536];
  DWORD count;
  while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), bytes, sizeof bytes, &count, NULL) && count) {
    if (call(WRITE, pipes[0][1], (INT64)bytes, count, 0) < 0) break;
  }
  return call(CLOSE, pipes[0][1], 0, 0, 0);
}

static DWORD WINAPI carry_output(void *number) {
  HANDLE to = GetStdHandle((INT64)number == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  int from = pipes[(INT64)number][0];
  char bytes[65536];
  DWORD written;
  for (INT64 count; (count = call(READ, from, (INT64)bytes, sizeof bytes, 0)) > 0;) {
    if (!WriteFile(to, bytes, count, &written, NULL)) break;
  }
  return call(CLOSE, from, 0, 0, 0);
}

static int childs_end(int descriptor) { return pipes[descriptor][descriptor == 1 || descriptor == 2]; }

static void become(char **arguments, char **variables, char *folder) {
  INT64 nothing[4] = {0};
  call(SIGACTION, SIGNAL_PIPE, (INT64)nothing, 0, 8);
  call(SIGMASK, SET_MASK, (INT64)nothing, 0, 8);
  call(SETSID, 0, 0, 0, 0);
  for (int descriptor = 0; descriptor < 4; descriptor++) call(DUP2, childs_end(descriptor), descriptor, 0, 0);
  call(CLOSE_RANGE, 4, ~0u, 0, 0);
  if (!call(CHDIR, (INT64)folder, 0, 0, 0)) call(EXECVE, (INT64)arguments[0], (INT64)arguments, (INT64)variables, 0);
  call(EXIT, 126, 0, 0, 0);
}

int wmain(int count, WCHAR **words) {
  WCHAR path[4096];
  path[GetModuleFileNameW(NULL, path, ARRAYSIZE(path)) - strlen(".exe")] = 0;
  char **arguments = calloc(count + 5, sizeof *arguments);
  memcpy(arguments, (char *[]){"/bin/bash", "-c", KEEPER, "bridge", for_linux(path)}, 5 * sizeof *arguments);
  for (int index = 1; index < count; index++) arguments[index + 4] = for_linux(words[index]);
  GetCurrentDirectoryW(ARRAYSIZE(path), path);
  char *folder = for_linux(path), **variables = environment();

  for (int descriptor = 0; descriptor < 4; descriptor++) call(PIPE, (INT64)pipes[descriptor], 0, 0, 0);
  INT64 child = call(FORK, 0, 0, 0, 0);
  if (!child) become(arguments, variables, folder);
  for (int descriptor = 0; descriptor < 4; descriptor++) call(CLOSE, childs_end(descriptor), 0, 0, 0);

  CreateThread(NULL, 0, carry_input, NULL, 0, NULL);
  HANDLE outputs[] = {CreateThread(NULL, 0, carry_output, (void *)1, 0, NULL),
                      CreateThread(NULL, 0, carry_output, (void *)2, 0, NULL)};
  int status = 0;
  call(WAIT4, child, (INT64)&status, 0, 0);
  call(CLOSE, pipes[3][1], 0, 0, 0);
  WaitForMultipleObjects(2, outputs, TRUE, INFINITE);
  int signal = status & 0x7f;
  ExitProcess(signal ? 128 + signal : status >> 8);
}
