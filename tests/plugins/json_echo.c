/* For each line of JSON, prints the field "key": decoded, and quoted again. */
#include "brant_json.h"

int main(void) {
  char line[4096];
  while (fgets(line, sizeof line, stdin)) {
    /* A copy with nothing after it, so that a sanitizer sees any read past the end. */
    size_t len = strlen(line) - 1;
    char *exact = memcpy(malloc(len), line, len);
    json_text decoded = {0}, quoted = {0};
    json_add_decoded(&decoded, json_get(json_read(exact, len), "key"));
    json_add_string(&quoted, decoded.ptr, decoded.len);
    puts(quoted.ptr);
    free(exact), free(decoded.ptr), free(quoted.ptr);
  }
  return 0;
}
