/* An extension with one tool. It keeps no state, so calls may run side by side and there is nothing to cancel. */
#include "brant_call.h"

BRANT_MANIFEST(
    "{\"name\": \"{{name}}\", \"version\": \"0.1.0\", \"description\": \"Counts the words in a text\","
    " \"interfaces\": [\"extension/1\"],"
    " \"extensions\": [{\"id\": \"{{name}}\", \"description\": \"Counts the words in a text\"}]}");

static int32_t list_tools(const brant_call *call) {
  brant_put(call,
            "{\"result\": {\"tools\": [{"
            "  \"name\": \"count_words\", \"description\": \"Counts the words in a text.\","
            "  \"inputSchema\": {\"type\": \"object\", \"properties\": {\"text\": {\"type\": \"string\"}},"
            "                    \"required\": [\"text\"]},"
            "  \"annotations\": {\"readOnlyHint\": true}}]}}");
  return BRANT_OK;
}

static int32_t count_words(const brant_call *call, json arguments) {
  json quoted = json_get(arguments, "text");
  /* An error goes to the model, so say how it can correct its call. */
  if (!json_is_string(quoted)) return brant_fail(call, "invalid", "give `text`, a string");

  json_text text = {0}, reply = {0};
  json_add_decoded(&text, quoted);
  uint64_t words = 0;
  bool in_word = false;
  for (size_t i = 0; i < text.len; i++) {
    bool was_in_word = in_word;
    in_word = (unsigned char)text.ptr[i] > ' ';
    words += in_word && !was_in_word;
  }
  reply.out_of_memory = text.out_of_memory;
  free(text.ptr);

  json_add(&reply, "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"");
  json_add_uint(&reply, words);
  json_add(&reply, " words\"}]}}");
  return brant_send(call, &reply, BRANT_OK);
}

static int32_t call_tool(const brant_call *call) {
  json name = json_get(call->params, "name"), arguments = json_get(call->params, "arguments");
  if (json_is(name, "count_words")) return count_words(call, arguments);
  return brant_fail(call, "not_found", "there is no such tool");
}

static int32_t serve(brant_host host, brant_bytes method, brant_message request, brant_sink sink) {
  brant_call call = brant_begin(host, request, sink);
  if (brant_is(method, "open") || brant_is(method, "close") || brant_is(method, "cancel")) return BRANT_OK;
  if (brant_is(method, "tools/list")) return list_tools(&call);
  if (brant_is(method, "tools/call")) return call_tool(&call);
  return BRANT_UNSUPPORTED;
}

const brant_plugin brant_plugin_v1 = {BRANT_ABI, serve};
