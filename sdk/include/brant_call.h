/* The envelope around calls and service requests, for a plugin in C. SPDX-License-Identifier: Apache-2.0
 *
 * This is a convenience, not part of the ABI: brant.h is all that a plugin needs. */
#ifndef BRANT_CALL_H
#define BRANT_CALL_H

#include "brant.h"
#include "brant_json.h"

/* A call from the host. It is valid until the plugin's `call` returns. */
typedef struct {
  brant_host host;
  brant_sink sink;
  uint64_t instance, number;
  json params;
} brant_call;

/* What a service answered. Give it to brant_answer_free. */
typedef struct {
  int32_t status;
  json_text reply, blob;
} brant_answer;

static inline brant_bytes brant_text(const char *text) {
  brant_bytes bytes = {(const uint8_t *)text, text ? strlen(text) : 0};
  return bytes;
}

static inline bool brant_is(brant_bytes method, const char *name) {
  return method.len == strlen(name) && (!method.len || !memcmp(method.ptr, name, method.len));
}

static inline brant_call brant_begin(brant_host host, brant_message message, brant_sink sink) {
  json request = json_read(message.json.ptr, message.json.len);
  brant_call call = {host, sink, json_uint(json_get(request, "instance"), 0), json_uint(json_get(request, "call"), 0),
                     json_get(request, "params")};
  return call;
}

/* Puts a whole message, such as {"result":{}}, into the sink. Non-zero means stop. */
static inline int32_t brant_put(const brant_call *call, const char *text) {
  brant_message message = {brant_text(text), {NULL, 0}};
  return call->sink.put(call->sink.ctx, message);
}

/* Puts a message that was built, frees it, and gives `status`. */
static inline int32_t brant_send(const brant_call *call, json_text *message, int32_t status) {
  bool whole = !message->out_of_memory;
  brant_put(call, whole ? message->ptr : "{\"error\":{\"kind\":\"other\",\"message\":\"out of memory\"}}");
  free(message->ptr);
  return whole ? status : BRANT_FAILED;
}

/* Ends a call with an error of a kind such as "invalid" or "auth". */
static inline int32_t brant_fail(const brant_call *call, const char *kind, const char *message) {
  json_text out = {0};
  json_add(&out, "{\"error\":{\"kind\":\"");
  json_add(&out, kind);
  json_add(&out, "\",\"message\":");
  json_add_string(&out, message, message ? strlen(message) : 0);
  json_add(&out, "}}");
  return brant_send(call, &out, BRANT_FAILED);
}

static inline int32_t brant_keep_(void *ctx, brant_message message) {
  brant_answer *answer = (brant_answer *)ctx;
  answer->reply.len = answer->blob.len = 0;
  json_add_bytes(&answer->reply, message.json.ptr, message.json.len);
  json_add_bytes(&answer->blob, message.blob.ptr, message.blob.len);
  return 0;
}

/* Calls a service. `params` is a JSON object; `blob` is text that goes with it, or NULL. */
static inline brant_answer brant_ask(const brant_call *call, const char *method, const char *params, const char *blob) {
  brant_answer answer = {BRANT_FAILED, {0}, {0}};
  json_text request = {0};
  json_add(&request, "{\"instance\":");
  json_add_uint(&request, call->instance);
  json_add(&request, ",\"call\":");
  json_add_uint(&request, call->number);
  json_add(&request, ",\"params\":");
  json_add(&request, params ? params : "{}");
  json_add(&request, "}");
  brant_message message = {brant_text(request.ptr), brant_text(blob)};
  brant_sink sink = {&answer, brant_keep_};
  answer.status = call->host.call(call->host.ctx, brant_text(method), message, sink);
  if (answer.reply.out_of_memory || answer.blob.out_of_memory) answer.status = BRANT_FAILED, answer.reply.len = 0;
  free(request.ptr);
  return answer;
}

/* A field of a service's result. */
static inline json brant_result(const brant_answer *answer, const char *field) {
  return json_get(json_get(json_read(answer->reply.ptr, answer->reply.len), "result"), field);
}

/* Ends a call with the error that a service gave, which keeps kinds such as "cancelled" and "transient". */
static inline int32_t brant_pass_on(const brant_call *call, const brant_answer *answer) {
  if (!answer->reply.len) return brant_fail(call, "other", "a service failed");
  brant_put(call, answer->reply.ptr);
  return BRANT_FAILED;
}

static inline void brant_answer_free(brant_answer *answer) {
  free(answer->reply.ptr);
  free(answer->blob.ptr);
}

#endif
