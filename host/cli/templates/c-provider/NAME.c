/* A provider for a gateway that speaks Chat Completions: text and tools, without streaming or images.
 * It keeps no state. A cancelled call ends by itself, as the service that it waits in fails. */
#include "brant_call.h"

BRANT_MANIFEST(
    "{\"name\": \"{{name}}\", \"version\": \"0.1.0\", \"description\": \"A gateway that speaks Chat Completions\","
    " \"interfaces\": [\"provider/1\"],"
    " \"needs\": {\"services\": [\"http\"], \"hosts\": [\"${{NAME}}_HOST\"]},"
    " \"providers\": [{\"id\": \"{{name}}\", \"default_model\": \"default\", \"keys\": ["
    "   {\"name\": \"{{NAME}}_HOST\", \"description\": \"Such as https://example.com\", \"required\": true},"
    "   {\"name\": \"{{NAME}}_API_KEY\", \"description\": \"Your key\", \"secret\": true, \"required\": true}]}]}");

/* Appends a literal, and then a value that was read or else its fallback. */
static void add(json_text *out, const char *literal, json value, const char *fallback) {
  json_add(out, literal);
  json_add_value(out, value, fallback);
}

/* Appends the text parts of a list as one string. */
static void add_texts(json_text *out, json parts) {
  json_text text = {0};
  for (json part = {0}; json_next(parts, &part);) {
    if (!json_is(json_get(part, "type"), "text")) continue;
    if (text.len) json_add(&text, "\n");
    json_add_decoded(&text, json_get(part, "text"));
  }
  json_add_string(out, text.ptr, text.len);
  out->out_of_memory |= text.out_of_memory;
  free(text.ptr);
}

static void add_message(json_text *body, json message) {
  json parts = json_get(message, "parts"), part = {0};
  json_add_comma(body);
  if (json_next(parts, &part) && json_is(json_get(part, "type"), "tool_output")) {
    add(body, "{\"role\":\"tool\",\"tool_call_id\":", json_get(part, "id"), "\"\"");
    parts = json_get(part, "content");
  } else {
    add(body, "{\"role\":", json_get(message, "role"), "\"user\"");
  }
  json_add(body, ",\"content\":");
  add_texts(body, parts);
  size_t calls = 0;
  for (part = (json){0}; json_next(parts, &part);) {
    if (!json_is(json_get(part, "type"), "tool_call")) continue;
    json_add(body, calls++ ? "," : ",\"tool_calls\":[");
    add(body, "{\"type\":\"function\",\"id\":", json_get(part, "id"), "\"\"");
    add(body, ",\"function\":{\"name\":", json_get(part, "name"), "\"\"");
    add(body, ",\"arguments\":", json_get(part, "arguments"), "\"{}\"");
    json_add(body, "}}");
  }
  json_add(body, calls ? "]}" : "}");
}

static void add_request(json_text *body, json params) {
  add(body, "{\"model\":", json_get(params, "model"), "\"\"");
  add(body, ",\"messages\":[{\"role\":\"system\",\"content\":", json_get(params, "system"), "\"\"");
  json_add(body, "}");
  json messages = json_get(params, "messages"), tools = json_get(params, "tools");
  for (json message = {0}; json_next(messages, &message);) add_message(body, message);
  size_t count = 0;
  for (json tool = {0}; json_next(tools, &tool);) {
    json_add(body, count++ ? "," : "],\"tools\":[");
    add(body, "{\"type\":\"function\",\"function\":{\"name\":", json_get(tool, "name"), "\"\"");
    add(body, ",\"description\":", json_get(tool, "description"), "\"\"");
    add(body, ",\"parameters\":", json_get(tool, "input_schema"), "{}");
    json_add(body, "}}");
  }
  json_add(body, "]}");
}

/* Appends `before`, a setting or secret, and as much of `after` as that does not end in. False if it is not set. */
static bool add_lookup(const brant_call *call, json_text *out, const char *before, const char *method,
                       const char *params, const char *after) {
  brant_answer answer = brant_ask(call, method, params, NULL);
  json value = brant_result(&answer, "value");
  bool is_set = json_is_string(value);
  json_add(out, "\"");
  json_add(out, before);
  if (is_set) {
    size_t len = value.len - 2, shared = strlen(after);
    while (shared > len || memcmp(value.ptr + 1 + len - shared, after, shared)) shared--;
    json_add_bytes(out, value.ptr + 1, len - shared);
  }
  json_add(out, after);
  json_add(out, "\"");
  brant_answer_free(&answer);
  return is_set;
}

/* The parameters of `http/open`. This is the place for your own authentication. */
static bool add_head(const brant_call *call, json_text *head) {
  json_add(head, "{\"method\":\"POST\",\"url\":");
  bool is_set = add_lookup(call, head, "", "setting/get", "{\"name\":\"{{NAME}}_HOST\"}", "/v1/chat/completions");
  json_add(head, ",\"headers\":[[\"content-type\",\"application/json\"],[\"authorization\",");
  is_set &= add_lookup(call, head, "Bearer ", "secret/get", "{\"name\":\"{{NAME}}_API_KEY\"}", "");
  json_add(head, "]]}");
  return is_set;
}

/* Sends a request and reads the whole response. If that fails, the error is already in the sink. */
static int32_t post(const brant_call *call, const char *head, const char *body, uint64_t *status, json_text *response) {
  brant_answer answer = brant_ask(call, "http/open", head, body);
  char handle[48];
  unsigned long long number = json_uint(brant_result(&answer, "handle"), 0);
  snprintf(handle, sizeof handle, "{\"handle\":%llu}", number);
  *status = json_uint(brant_result(&answer, "status"), 0);
  for (bool more = true; more && answer.status == BRANT_OK; more = answer.blob.len > 0) {
    brant_answer_free(&answer);
    answer = brant_ask(call, "http/read", handle, NULL);
    json_add_bytes(response, answer.blob.ptr, answer.blob.len);
  }
  int32_t outcome = answer.status == BRANT_OK ? BRANT_OK : brant_pass_on(call, &answer);
  brant_answer_free(&answer);
  return outcome;
}

/* The kind decides what the host does next: retry, compact the conversation, or stop. */
static int32_t refuse(const brant_call *call, uint64_t status, json response) {
  json error = json_get(response, "error");
  const char *kind = status == 401 || status == 403 ? "auth"
                     : status == 429                ? "rate_limit"
                     : status >= 500                ? "transient"
                     : json_is(json_get(error, "code"), "context_length_exceeded") ? "context_length"
                                                                                   : "invalid";
  json_text message = {0};
  json_add(&message, "the gateway answered ");
  json_add_uint(&message, status);
  json_add(&message, ": ");
  json_add_decoded(&message, json_get(error, "message"));
  int32_t outcome = brant_fail(call, kind, message.ptr);
  free(message.ptr);
  return outcome;
}

static int32_t reply(const brant_call *call, json response) {
  json choice = {0}, usage = json_get(response, "usage");
  if (!json_next(json_get(response, "choices"), &choice)) return brant_fail(call, "transient", "the answer is not whole");
  json message = json_get(choice, "message"), content = json_get(message, "content");
  json_text event = {0}, out = {0};
  json_add(&out, "{\"result\":{\"parts\":[");
  if (json_is_string(content)) {
    add(&event, "{\"event\":{\"type\":\"text\",\"text\":", content, "");
    json_add(&event, "}}");
    brant_send(call, &event, BRANT_OK);
    add(&out, "{\"type\":\"text\",\"text\":", content, "");
    json_add(&out, "}");
  }
  for (json asked = {0}, calls = json_get(message, "tool_calls"); json_next(calls, &asked);) {
    json_add_comma(&out);
    add(&out, "{\"type\":\"tool_call\",\"id\":", json_get(asked, "id"), "\"\"");
    add(&out, ",\"name\":", json_get(json_get(asked, "function"), "name"), "\"\"");
    add(&out, ",\"arguments\":", json_get(json_get(asked, "function"), "arguments"), "\"{}\"");
    json_add(&out, "}");
  }
  json_add(&out, json_is(json_get(choice, "finish_reason"), "length") ? "],\"finish\":\"length\"" : "]");
  if (json_get(usage, "prompt_tokens").len) {
    add(&out, ",\"usage\":{\"input_tokens\":", json_get(usage, "prompt_tokens"), "0");
    add(&out, ",\"output_tokens\":", json_get(usage, "completion_tokens"), "0");
    json_add(&out, "}");
  }
  json_add(&out, "}}");
  return brant_send(call, &out, BRANT_OK);
}

static int32_t chat(const brant_call *call) {
  json_text head = {0}, body = {0}, response = {0};
  uint64_t status = 0;
  add_request(&body, call->params);
  int32_t outcome = !add_head(call, &head) ? brant_fail(call, "auth", "set {{NAME}}_HOST and {{NAME}}_API_KEY")
                    : body.out_of_memory   ? brant_fail(call, "other", "out of memory")
                                           : post(call, head.ptr, body.ptr, &status, &response);
  json answer = json_read(response.ptr, response.len);
  if (outcome == BRANT_OK) outcome = status == 200 ? reply(call, answer) : refuse(call, status, answer);
  free(head.ptr), free(body.ptr), free(response.ptr);
  return outcome;
}

static int32_t serve(brant_host host, brant_bytes method, brant_message request, brant_sink sink) {
  brant_call call = brant_begin(host, request, sink);
  if (brant_is(method, "open") || brant_is(method, "close") || brant_is(method, "cancel")) return BRANT_OK;
  if (brant_is(method, "provider/chat")) return chat(&call);
  return BRANT_UNSUPPORTED;
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, serve};
