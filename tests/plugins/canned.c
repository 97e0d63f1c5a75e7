/* Middleware that gives canned replies, and notes each request that it gets.
 *
 * MANIFEST is its manifest. REPLIES is rows of {method, reply}: each is used once, and the last for a method again and
 * again. The reply "crash" ends the process, and one that starts with "params" is put to the model.
 * Each request goes on a line of the file NOTES, unless that is empty. */
#include <brant.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

BRANT_MANIFEST(MANIFEST);

static struct { const char *method, *reply; int is_used; } rows[] = {REPLIES {NULL, NULL, 0}};

static int is(brant_bytes method, const char *name) {
  return method.len == strlen(name) && !memcmp(method.ptr, name, method.len);
}

static void note(brant_bytes method, brant_bytes json) {
  FILE *file = *NOTES ? fopen(NOTES, "a") : NULL;
  if (!file) return;
  fprintf(file, "%.*s %.*s\n", (int)method.len, method.ptr, (int)json.len, json.ptr);
  fclose(file);
}

static int32_t ignore(void *context, brant_message message) {
  (void)context, (void)message;
  return 0;
}

static int32_t call(brant_host host, brant_bytes method, brant_message request, brant_sink sink) {
  if (is(method, "close") || is(method, "cancel")) return BRANT_OK;
  note(method, request.json);
  const char *reply = NULL;
  for (size_t at = 0; rows[at].method; at++) {
    if (!is(method, rows[at].method)) continue;
    reply = rows[at].reply;
    if (!rows[at].is_used++) break;
  }
  if (!reply) return is(method, "open") ? BRANT_OK : BRANT_UNSUPPORTED;
  if (!strcmp(reply, "crash")) abort();
  brant_message message = {{(const uint8_t *)reply, strlen(reply)}, {NULL, 0}};
  if (!strncmp(reply, "{\"params\"", 9)) {
    host.call(host.ctx, (brant_bytes){(const uint8_t *)"model/chat", 10}, message, (brant_sink){NULL, ignore});
    return BRANT_OK;
  }
  sink.put(sink.ctx, message);
  return strncmp(reply, "{\"error\"", 8) ? BRANT_OK : BRANT_FAILED;
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, call};
