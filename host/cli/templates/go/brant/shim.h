/* What Go cannot do by itself: call the ABI's function pointers, and define its table. */
#include "brant.h"

int32_t shim_put(brant_sink sink, const char *json, size_t json_len);

/* Each message of the answer goes to goReceive, with `receiver`. */
int32_t shim_ask(brant_host host, const char *method, size_t method_len, const char *json, size_t json_len,
                 const char *blob, size_t blob_len, uintptr_t receiver);

/* A manifest as plain JSON, with no quotes to escape. */
#define BRANT_MANIFEST_JSON(...) BRANT_MANIFEST(#__VA_ARGS__)
