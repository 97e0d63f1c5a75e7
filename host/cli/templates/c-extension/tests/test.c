#include "check.h"

int main(void) {
  brant_host none = {NULL, NULL};
  check(none, "tools/call", "{\"name\":\"count_words\",\"arguments\":{\"text\":\"one\\ntwo caf\\u00e9\"}}",
        "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"3 words\"}]}}");
  check(none, "tools/call", "{\"name\":\"count_words\",\"arguments\":{}}",
        "{\"error\":{\"kind\":\"invalid\",\"message\":\"give `text`, a string\"}}");
  return failures > 0;
}
