/* An extension whose one tool does nothing, so that installed.py measures the host alone. It sets MANIFEST. */
#include <string.h>

#include "brant.h"

BRANT_MANIFEST(MANIFEST);

static const char *const ANSWERS[][2] = {
    {"open", "{\"result\":{}}"},
    {"close", "{\"result\":{}}"},
    {"tools/list", "{\"result\":{\"tools\":[{\"name\":\"idle\",\"inputSchema\":{\"type\":\"object\"}}]}}"},
    {"tools/call", "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"did nothing\"}]}}"},
};

static int32_t serve(brant_host host, brant_bytes method, brant_message request, brant_sink sink) {
  (void)host, (void)request;
  for (size_t i = 0; i < sizeof ANSWERS / sizeof *ANSWERS; i++) {
    const char *name = ANSWERS[i][0], *answer = ANSWERS[i][1];
    if (method.len != strlen(name) || memcmp(method.ptr, name, method.len)) continue;
    sink.put(sink.ctx, (brant_message){.json = {(const uint8_t *)answer, strlen(answer)}});
    return BRANT_OK;
  }
  return BRANT_UNSUPPORTED;
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, serve};
