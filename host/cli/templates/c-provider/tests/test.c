#include "check.h"

typedef struct { const char *head, *body; } gateway;

/* A host in which every setting and secret is "x", and the gateway answers as scripted. */
static int32_t serve(void *ctx, brant_bytes method, brant_message request, brant_sink sink) {
  gateway *script = ctx;
  brant_message reply = {brant_text("{\"result\":{\"value\":\"x\"}}"), {NULL, 0}};
  (void)request;
  if (brant_is(method, "http/open")) reply.json = brant_text(script->head);
  if (brant_is(method, "http/read")) reply.blob = brant_text(script->body), script->body = "";
  sink.put(sink.ctx, reply);
  return BRANT_OK;
}

int main(void) {
  const char *hi = "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"parts\":[{\"type\":\"text\",\"text\":\"Hi\"}]}]}";
  gateway answers = {"{\"result\":{\"status\":200}}", "{\"choices\":[{\"message\":{\"content\":\"Hello\"}}]}"};
  check((brant_host){&answers, serve}, "provider/chat", hi,
        "{\"result\":{\"parts\":[{\"type\":\"text\",\"text\":\"Hello\"}]}}");
  gateway refuses = {"{\"result\":{\"status\":401}}", "{\"error\":{\"message\":\"wrong key\"}}"};
  check((brant_host){&refuses, serve}, "provider/chat", hi,
        "{\"error\":{\"kind\":\"auth\",\"message\":\"the gateway answered 401: wrong key\"}}");
  return failures > 0;
}
