/* A provider and a command that call the services which STEPS lists for each method, and answer with the replies.
 *
 * STEPS maps a method to its steps. A step is {"service", "params"}, or {"wait_for": FILE} to be silent until that file
 * exists. The first service that fails ends the call with its error. */
#include <stdio.h>
#include <unistd.h>

#include "brant_call.h"

static int32_t run(const brant_call *call, json steps, json_text *report) {
  for (json step = {0}; json_next(steps, &step);) {
    json_text file = {0}, service = {0}, params = {0};
    json_add_decoded(&file, json_get(step, "wait_for"));
    json_add_decoded(&service, json_get(step, "service"));
    json_add_value(&params, json_get(step, "params"), "{}");
    while (file.len && access(file.ptr, F_OK)) usleep(5000);
    int32_t status = BRANT_OK;
    if (service.len) {
      brant_answer answer = brant_ask(call, service.ptr, params.ptr, NULL);
      if (answer.status != BRANT_OK) status = brant_pass_on(call, &answer);
      json_add_bytes(report, answer.reply.ptr, answer.reply.len);
      brant_answer_free(&answer);
    }
    free(file.ptr), free(service.ptr), free(params.ptr);
    if (status != BRANT_OK) return status;
  }
  return BRANT_OK;
}

static int32_t serve(brant_host host, brant_bytes method, brant_message message, brant_sink sink) {
  brant_call call = brant_begin(host, message, sink);
  if (brant_is(method, "open") || brant_is(method, "close") || brant_is(method, "cancel")) return BRANT_OK;
  json_text name = {0}, report = {0}, reply = {0};
  json_add_bytes(&name, method.ptr, method.len);
  json steps = json_get(json_read(STEPS, sizeof STEPS - 1), name.ptr);
  free(name.ptr);
  if (!steps.len) return BRANT_UNSUPPORTED;
  json_add(&report, "replies: ");
  int32_t status = run(&call, steps, &report);
  if (status == BRANT_OK && brant_is(method, "command/run")) puts(report.ptr), fflush(stdout);
  if (status == BRANT_OK && brant_is(method, "provider/chat")) {
    json_add(&reply, "{\"result\":{\"parts\":[{\"type\":\"text\",\"text\":");
    json_add_string(&reply, report.ptr, report.len);
    json_add(&reply, "}]}}");
    brant_send(&call, &reply, BRANT_OK);
  }
  free(report.ptr);
  return status;
}

const brant_plugin brant_plugin_v1 = {1, serve};
BRANT_MANIFEST(MANIFEST);
