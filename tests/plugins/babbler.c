/* An isolated extension whose tool `say {hex}` writes those bytes to its link with the host, and then exits.
 * With `stays`, it waits instead.
 *
 * With PADDING, its manifest's section has so many bytes more. FIELDS are more fields of the manifest. */
#include <sys/stat.h>
#include <unistd.h>

#include "brant_call.h"

#ifndef FIELDS
#define FIELDS ""
#endif

BRANT_MANIFEST("{" FIELDS "\"name\":\"babbler\",\"version\":\"1.0.0\",\"interfaces\":[\"extension/1\"],"
               "\"extensions\":[{\"id\":\"babbler\"}]}");

#ifdef PADDING
__attribute__((used, section(".brant"))) const char padding[PADDING] = {0};
#endif

/* The link is two sockets, of which the later carries what we send. */
static int link_to_host(void) {
  struct stat file;
  for (int descriptor = 16; descriptor > 2; descriptor--)
    if (!fstat(descriptor, &file) && S_ISSOCK(file.st_mode)) return descriptor;
  _exit(1);
}

static int digit(char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; }

static void say(json arguments) {
  json_text text = {0};
  json_add_decoded(&text, json_get(arguments, "hex"));
  size_t length = text.len / 2;
  for (size_t at = 0; at < length; at++) text.ptr[at] = (char)(digit(text.ptr[2 * at]) << 4 | digit(text.ptr[2 * at + 1]));
  bool failed = write(link_to_host(), text.ptr, length) < 0;
  while (json_get(arguments, "stays").len) sleep(1000);
  _exit(failed);
}

static int32_t serve(brant_host host, brant_bytes method, brant_message message, brant_sink sink) {
  brant_call call = brant_begin(host, message, sink);
  if (brant_is(method, "open") || brant_is(method, "close") || brant_is(method, "cancel")) return BRANT_OK;
  if (brant_is(method, "tools/call")) say(json_get(call.params, "arguments"));
  if (!brant_is(method, "tools/list")) return BRANT_UNSUPPORTED;
  brant_put(&call, "{\"result\":{\"tools\":[{\"name\":\"say\",\"inputSchema\":{\"type\":\"object\"}}]}}");
  return BRANT_OK;
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, serve};
