/* A plugin as it was written for the first release, with its own copy of ABI 1. NEVER EDIT THIS FILE.
 *
 * It stands for every plugin in the field: if a test of it fails, the host has broken its promise.
 * It offers all four interfaces, and calls back into the host. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef struct { const uint8_t *ptr; size_t len; } bytes;
typedef struct { bytes json, blob; } message;
typedef struct { void *ctx; int32_t (*put)(void *, message); } sink;
typedef struct { void *ctx; int32_t (*call)(void *, bytes, message, sink); } host;
typedef struct { uint32_t abi; int32_t (*call)(host, bytes, message, sink); } plugin;

#ifdef __APPLE__
__attribute__((used, section("__DATA,__brant")))
#else
__attribute__((used, section(".brant")))
#endif
const char brant_manifest_v1[] =
    "{\"name\":\"frozen\",\"version\":\"1.0.0\",\"description\":\"A plugin from the first release\","
    "\"interfaces\":[\"provider/1\",\"extension/1\",\"guard/1\",\"command/1\"],"
    "\"settings\":[{\"name\":\"FROZEN_WORD\",\"default\":\"ice\"}],"
    "\"providers\":[{\"id\":\"frozen\",\"default_model\":\"glacier\"}],"
    "\"extensions\":[{\"id\":\"frozen\"}],\"guards\":[{\"id\":\"frozen\"}],"
    "\"commands\":[{\"id\":\"frozen\",\"description\":\"Exit with status 42\"}]}";

static bytes of(const char *text) { return (bytes){(const uint8_t *)text, strlen(text)}; }

static int is(bytes method, const char *name) { return method.len == strlen(name) && !memcmp(method.ptr, name, method.len); }

static int holds(message in, const char *text) {
  size_t len = strlen(text);
  for (size_t at = 0; at + len <= in.json.len; at++)
    if (!memcmp(in.json.ptr + at, text, len)) return 1;
  return 0;
}

static int32_t say(sink out, const char *json) {
  out.put(out.ctx, (message){of(json), {NULL, 0}});
  return 0;
}

static int32_t look_for_ice(void *found, message reply) {
  *(int *)found = holds(reply, "\"result\"") && holds(reply, "\"value\"") && holds(reply, "\"ice\"");
  return 0;
}

static int32_t thaw(host back, message request, sink out) {
  int found = 0;
  if (!holds(request, "\"thaw\"")) {
    say(out, "{\"error\":{\"kind\":\"not_found\",\"message\":\"there is no such tool\"}}");
    return 1;
  }
  message ask = {of("{\"params\":{\"name\":\"FROZEN_WORD\"}}"), {NULL, 0}};
  back.call(back.ctx, of("setting/get"), ask, (sink){&found, look_for_ice});
  return say(out, found ? "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"meltwater\"}]}}"
                        : "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"no ice\"}],\"isError\":true}}");
}

/* Calls the tool if it is on offer, and then says whether its output came back. */
static int32_t chat(message request, sink out) {
  if (holds(request, "\"frozen__thaw\"") && !holds(request, "\"tool_output\""))
    return say(out, "{\"result\":{\"parts\":[{\"type\":\"tool_call\",\"id\":\"1\",\"name\":\"frozen__thaw\","
                    "\"arguments\":\"{}\",\"opaque\":{\"seal\":\"wax\"}}]}}");
  const char *text = holds(request, "\"meltwater\"") && holds(request, "\"wax\"") ? "It thawed." : "Still frozen.";
  char json[256];
  snprintf(json, sizeof json, "{\"event\":{\"type\":\"text\",\"text\":\"%s\"}}", text);
  say(out, json);
  snprintf(json, sizeof json,
           "{\"result\":{\"parts\":[{\"type\":\"text\",\"text\":\"%s\"}],\"finish\":\"stop\","
           "\"usage\":{\"input_tokens\":7,\"output_tokens\":3}}}", text);
  return say(out, json);
}

static int32_t call(host back, bytes method, message request, sink out) {
  if (is(method, "open") || is(method, "close") || is(method, "cancel")) return 0;
  if (is(method, "provider/chat")) return chat(request, out);
  if (is(method, "provider/models")) return say(out, "{\"result\":{\"models\":[{\"name\":\"glacier\"}]}}");
  if (is(method, "tools/list"))
    return say(out, "{\"result\":{\"tools\":[{\"name\":\"thaw\",\"description\":\"Melts the ice\","
                    "\"inputSchema\":{\"type\":\"object\",\"properties\":{}},\"annotations\":{\"readOnlyHint\":true}}]}}");
  if (is(method, "tools/call")) return thaw(back, request, out);
  if (is(method, "guard/check"))
    return say(out, holds(request, "blowtorch") ? "{\"result\":{\"verdict\":\"deny\",\"reason\":\"too hot\"}}"
                                                : "{\"result\":{\"verdict\":\"allow\"}}");
  if (is(method, "command/run")) return say(out, "{\"result\":{\"status\":42}}");
  return 2;
}

const plugin brant_plugin_v1 = {1, call};
