/* Calls the plugin through its table, as the host does. */
#include "brant_call.h"

static int failures;

/* Calls `method`, and compares its last reply with `expected`. `host` answers its requests for services. */
static void check(brant_host host, const char *method, const char *params, const char *expected) {
  brant_answer answer = {0, {0}, {0}};
  json_text request = {0};
  json_add(&request, "{\"instance\":1,\"call\":1,\"params\":");
  json_add(&request, params);
  json_add(&request, "}");
  brant_message message = {brant_text(request.ptr), {NULL, 0}};
  brant_plugin_v1.call(host, brant_text(method), message, (brant_sink){&answer, brant_keep_});
  const char *got = answer.reply.len ? answer.reply.ptr : "";
  bool passed = !strcmp(got, expected);
  printf("%s %s\n", passed ? "ok  " : "FAIL", method);
  if (!passed) printf("  expected %s\n  got      %s\n", expected, got);
  failures += !passed;
  brant_answer_free(&answer);
  free(request.ptr);
}
