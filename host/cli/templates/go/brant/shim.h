/* What Go cannot do by itself: call the ABI's function pointers, and define its table.
 *
 * A `ctx`, or the `ptr` of no bytes, may be a small number, and Go stops if it finds such a pointer on its stack.
 * So Go gets the host and the sink by reference, and NULL for no bytes. */
#include "brant.h"

int32_t shim_put(const brant_sink *sink, const char *json, size_t json_len);

/* Each message of the answer goes to goReceive, with `receiver`. */
int32_t shim_ask(const brant_host *host, const char *method, size_t method_len, const char *json, size_t json_len,
                 const char *blob, size_t blob_len, uintptr_t receiver);

/* A manifest as plain JSON, with no quotes to escape. */
#define BRANT_MANIFEST_JSON(...) BRANT_MANIFEST(#__VA_ARGS__)
