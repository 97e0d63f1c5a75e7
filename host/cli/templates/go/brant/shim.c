#include "shim.h"

/* Both are in brant.go. */
int32_t goServe(brant_host *host, brant_bytes method, brant_bytes json, brant_sink *sink);
void goReceive(uintptr_t receiver, brant_bytes json, brant_bytes blob);

static brant_bytes for_go(brant_bytes bytes) { return bytes.len ? bytes : (brant_bytes){NULL, 0}; }

static int32_t serve(brant_host host, brant_bytes method, brant_message request, brant_sink sink) {
  return goServe(&host, for_go(method), for_go(request.json), &sink);
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, serve};

static brant_bytes bytes(const char *ptr, size_t len) { return (brant_bytes){(const uint8_t *)ptr, len}; }

static int32_t receive(void *receiver, brant_message message) {
  goReceive((uintptr_t)receiver, for_go(message.json), for_go(message.blob));
  return 0;
}

int32_t shim_put(const brant_sink *sink, const char *json, size_t json_len) {
  return sink->put(sink->ctx, (brant_message){bytes(json, json_len), bytes(NULL, 0)});
}

int32_t shim_ask(const brant_host *host, const char *method, size_t method_len, const char *json, size_t json_len,
                 const char *blob, size_t blob_len, uintptr_t receiver) {
  brant_message request = {bytes(json, json_len), bytes(blob, blob_len)};
  return host->call(host->ctx, bytes(method, method_len), request, (brant_sink){(void *)receiver, receive});
}
