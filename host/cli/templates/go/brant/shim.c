#include "shim.h"

/* Both are in brant.go. */
int32_t goServe(brant_host host, brant_bytes method, brant_message request, brant_sink sink);
void goReceive(uintptr_t receiver, brant_message message);

const brant_plugin brant_plugin_v1 = {BRANT_ABI, goServe};

static brant_bytes bytes(const char *ptr, size_t len) { return (brant_bytes){(const uint8_t *)ptr, len}; }

static int32_t receive(void *receiver, brant_message message) {
  goReceive((uintptr_t)receiver, message);
  return 0;
}

int32_t shim_put(brant_sink sink, const char *json, size_t json_len) {
  return sink.put(sink.ctx, (brant_message){bytes(json, json_len), bytes(NULL, 0)});
}

int32_t shim_ask(brant_host host, const char *method, size_t method_len, const char *json, size_t json_len,
                 const char *blob, size_t blob_len, uintptr_t receiver) {
  brant_message request = {bytes(json, json_len), bytes(blob, blob_len)};
  return host.call(host.ctx, bytes(method, method_len), request, (brant_sink){(void *)receiver, receive});
}
