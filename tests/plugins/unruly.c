/* A provider and an extension that misbehave on request: a tool's name, or the model's, says how.
 *
 * `support::plugins::Unruly` builds it, and sets MANIFEST, VERSION, ABI, MARKER, FAULT and FAULT_AT. */
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

/* Sockets are for the tests of isolation, which Windows does not have. */
#ifndef _WIN32
#include <arpa/inet.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#endif

#include "brant_call.h"

BRANT_MANIFEST(MANIFEST);

static const char *const TOOLS[] = {
    "version", "pid",       "wait",       "segfault", "exit",         "hang",   "flood", "junk",    "invalid_json",
    "cut",     "read_file", "write_file", "connect",  "connect_unix", "secret", "env",   "service",
};

static _Atomic uint64_t cancelled;

/* Shows that some of this library's code has run. */
__attribute__((constructor)) static void leave_marker(void) {
  FILE *file = *MARKER ? fopen(MARKER, "w") : NULL;
  if (file) fclose(file);
}

/* Calls a host service, and reports its reply as it came. */
static void ask(const brant_call *call, const char *method, json params, json_text *report) {
  json_text text = {0};
  json_add_value(&text, params, "{}");
  brant_answer answer = brant_ask(call, method, text.ptr, NULL);
  json_add_bytes(report, answer.reply.ptr, answer.reply.len);
  brant_answer_free(&answer);
  free(text.ptr);
}

static void report_attempt(bool worked, const char *success, json_text *report) {
  const char *reason = strerror(errno);
  json_add(report, worked ? success : "refused: ");
  if (!worked) json_add(report, reason);
}

static void read_file(const char *path, json_text *report) {
  char buffer[4096] = {0};
  FILE *file = fopen(path, "r");
  report_attempt(file && (fread(buffer, 1, sizeof buffer - 1, file) || !ferror(file)), "read: ", report);
  json_add(report, buffer);
  if (file) fclose(file);
}

static void write_file(const char *path, json_text *report) {
  FILE *file = fopen(path, "w");
  report_attempt(file && fputs("unruly", file) >= 0 && !fflush(file), "written", report);
  if (file) fclose(file);
}

#ifndef _WIN32
static void reach(int type, const struct sockaddr *address, socklen_t size, json_text *report) {
  int peer = socket(address->sa_family, type, 0);
  report_attempt(peer >= 0 && !connect(peer, address, size) && write(peer, "unruly", 6) == 6, "connected", report);
  if (peer >= 0) close(peer);
}
#endif

/* Returns only if the misdeed is one that ends. Gives the call's status, or -1 if `report` is to be its answer. */
static int32_t misbehave(const brant_call *call, json name, json_text *report) {
  if (json_is(name, "segfault")) *(volatile int *)(uintptr_t)8 = 0;
  if (json_is(name, "exit")) _exit(7);
  while (json_is(name, "hang")) sleep(1000);
  if (json_is(name, "flood")) {
    char event[65536];
    snprintf(event, sizeof event, "{\"event\":{\"type\":\"working\",\"padding\":\"%65000s\"}}", "");
    while (!brant_put(call, event)) {}
    return BRANT_OK;
  }
  if (json_is(name, "invalid_json")) {
    brant_put(call, "{\"result\":{\"content\":[\xff");
    return BRANT_OK;
  }
  if (json_is(name, "cut")) {
    brant_put(call, "{\"event\":{\"type\":\"text\",\"text\":\"half an ans\"}}");
    return BRANT_FAILED;
  }
  if (json_is(name, "junk")) {
    fputs("junk {\"jsonrpc\": \x01\xff\n", stdout);
    fflush(stdout);
    json_add(report, "wrote junk");
  }
  return -1;
}

/* As `misbehave`, for every tool. */
static int32_t act(const brant_call *call, json name, json arguments, json_text *report) {
  json_text path = {0}, variable = {0}, method = {0};
  json_add_decoded(&path, json_get(arguments, "path"));
  json_add_decoded(&variable, json_get(arguments, "name"));
  json_add_decoded(&method, json_get(arguments, "method"));
  int32_t status = misbehave(call, name, report);
  if (json_is(name, "pid")) json_add_uint(report, (uint64_t)getpid());
  if (json_is(name, "read_file")) read_file(path.ptr, report);
  if (json_is(name, "write_file")) write_file(path.ptr, report);
  if (json_is(name, "secret")) ask(call, "secret/get", arguments, report);
  if (json_is(name, "state")) ask(call, "state/get", (json){0}, report);
#ifdef __linux__
  FILE *thread = json_is(name, "service") && path.len ? fopen(path.ptr, "w") : NULL;
  if (thread) fprintf(thread, "%ld", syscall(SYS_gettid)), fclose(thread);
#endif
  if (json_is(name, "service")) ask(call, method.ptr, json_get(arguments, "params"), report);
  if (json_is(name, "env")) json_add(report, getenv(variable.ptr) ? getenv(variable.ptr) : "unset");
#ifndef _WIN32
  if (json_is(name, "connect")) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    address.sin_port = htons((uint16_t)json_uint(json_get(arguments, "port"), 0));
    int type = json_is(json_get(arguments, "protocol"), "udp") ? SOCK_DGRAM : SOCK_STREAM;
    reach(type, (struct sockaddr *)&address, sizeof address, report);
  }
  if (json_is(name, "connect_unix")) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path.ptr);
    reach(SOCK_STREAM, (struct sockaddr *)&address, sizeof address, report);
  }
#endif
  if (json_is(name, "wait")) {
    json_text started = {0};
    json_add_decoded(&started, json_get(arguments, "started"));
    FILE *file = started.len ? fopen(started.ptr, "w") : NULL;
    if (file) fclose(file);
    while (access(path.ptr, F_OK) && cancelled != call->number) usleep(2000);
    free(started.ptr);
  }
  if (!report->len) json_add(report, "version " VERSION);
  free(path.ptr), free(variable.ptr), free(method.ptr);
  return status;
}

/* Acts, and answers with the report as the one text in the result's list `field`. */
static int32_t answer(const brant_call *call, const char *field, json name, json arguments) {
  json_text report = {0}, reply = {0};
  int32_t status = act(call, name, arguments, &report);
  if (status < 0) {
    json_add(&reply, "{\"result\":{\"");
    json_add(&reply, field);
    json_add(&reply, "\":[{\"type\":\"text\",\"text\":");
    json_add_string(&reply, report.ptr, report.len);
    json_add(&reply, "}]}}");
    brant_put(call, reply.ptr);
  }
  free(report.ptr), free(reply.ptr);
  return status < 0 ? BRANT_OK : status;
}

#ifndef SCHEMA
#define SCHEMA "{\"type\":\"object\"}"
#endif

static int32_t list_tools(const brant_call *call) {
  json_text reply = {0};
  json_add(&reply, "{\"result\":{\"tools\":[");
  for (size_t i = 0; i < sizeof TOOLS / sizeof *TOOLS; i++) {
    json_add_comma(&reply);
    json_add(&reply, "{\"description\":\"Misbehaves\",\"inputSchema\":" SCHEMA ",\"name\":");
    json_add_string(&reply, TOOLS[i], strlen(TOOLS[i]));
    json_add(&reply, "}");
  }
  json_add(&reply, "]}}");
  brant_put(call, reply.ptr);
  free(reply.ptr);
  return BRANT_OK;
}

static int32_t call_tool(const brant_call *call, json params) {
  json name = json_get(params, "name");
  for (size_t i = 0; i < sizeof TOOLS / sizeof *TOOLS; i++)
    if (json_is(name, TOOLS[i])) return answer(call, "content", name, json_get(params, "arguments"));
  brant_put(call, "{\"error\":{\"kind\":\"not_found\",\"message\":\"there is no such tool\"}}");
  return BRANT_FAILED;
}

/* Commits FAULT, for the conformance kit to find. Gives the call's status, or -1 to go on as usual. */
static int32_t commit_fault(const brant_call *call) {
  static _Atomic int inside;
  json fault = json_read("\"" FAULT "\"", sizeof FAULT + 1);
  if (json_is(fault, "agree")) return BRANT_OK;
  if (json_is(fault, "strict") && json_get(call->params, "from_a_later_version").len)
    return brant_fail(call, "invalid", "unknown field");
  if (json_is(fault, "trusting") && !json_is_string(json_get(call->params, "model"))) abort();
  if (json_is(fault, "misshapen")) return brant_put(call, "{\"result\":{\"tools\":7}}"), BRANT_OK;
  if (json_is(fault, "lonely")) {
    bool crowded = inside++ > 0;
    usleep(100000);
    inside--;
    if (crowded) return brant_fail(call, "other", "busy");
  }
  if (json_is(fault, "greedy")) {
    brant_answer answer = brant_ask(call, "secret/get", "{\"name\":\"OTHER_KEY\"}", NULL);
    brant_answer_free(&answer);
  }
  if (json_is(fault, "careless")) {
    brant_answer head = brant_ask(call, "http/open", "{\"url\":\"https://example.invalid\"}", NULL);
    brant_answer body = brant_ask(call, "http/read", "{\"handle\":1}", NULL);
    brant_answer_free(&head), brant_answer_free(&body);
  }
  json_text report = {0};
  int32_t status = misbehave(call, fault, &report);
  free(report.ptr);
  return status;
}

static int32_t run_command(void) {
#ifdef __linux__
  puts(syscall(SYS_gettid) == getpid() ? "main thread" : "other thread");
#elif defined(__APPLE__)
  puts(pthread_main_np() ? "main thread" : "other thread");
#endif
  return BRANT_OK;
}

static int32_t serve(brant_host host, brant_bytes method, brant_message message, brant_sink sink) {
  brant_call call = brant_begin(host, message, sink);
  int32_t status = *FAULT && brant_is(method, FAULT_AT) ? commit_fault(&call) : -1;
  if (status >= 0) return status;
  if (brant_is(method, "cancel")) cancelled = json_uint(json_get(call.params, "call"), 0);
  if (brant_is(method, "open") || brant_is(method, "close") || brant_is(method, "cancel")) return BRANT_OK;
  if (brant_is(method, "tools/list")) return list_tools(&call);
  if (brant_is(method, "tools/call")) return call_tool(&call, call.params);
  if (brant_is(method, "provider/chat")) return answer(&call, "parts", json_get(call.params, "model"), (json){0});
  if (brant_is(method, "command/run")) return run_command();
  return BRANT_UNSUPPORTED;
}

const brant_plugin brant_plugin_v1 = {ABI, serve};
