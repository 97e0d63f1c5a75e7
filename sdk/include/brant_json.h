/* Just enough JSON for a plugin in C. SPDX-License-Identifier: Apache-2.0
 *
 * This is a convenience, not part of the ABI: any JSON library will do in its place.
 * Reading copies nothing and is safe on any input; whatever is missing or malformed reads as absent. */
#ifndef BRANT_JSON_H
#define BRANT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The source text of one value. It is absent if len is 0. */
typedef struct { const char *ptr; size_t len; } json;

/* Text that grows. Start from {0} and free(ptr). Once ptr is set, a NUL follows the text. */
typedef struct { char *ptr; size_t len, capacity; bool out_of_memory; } json_text;

static inline void json_add_bytes(json_text *out, const void *bytes, size_t len) {
  if (out->out_of_memory) return;
  if (len >= out->capacity - out->len) {
    size_t capacity = 2 * (out->len + len) + 64;
    char *grown = (char *)realloc(out->ptr, capacity);
    if (!grown) {
      out->out_of_memory = true;
      return;
    }
    out->ptr = grown;
    out->capacity = capacity;
  }
  if (len) memcpy(out->ptr + out->len, bytes, len);
  out->len += len;
  out->ptr[out->len] = 0;
}

/* Appends text as it is: punctuation, keys and other literals. */
static inline void json_add(json_text *out, const char *literal) { json_add_bytes(out, literal, strlen(literal)); }

/* Appends a value that was read, or `fallback` if it is absent or null. */
static inline void json_add_value(json_text *out, json value, const char *fallback) {
  if (value.len && value.ptr[0] != 'n') json_add_bytes(out, value.ptr, value.len);
  else json_add(out, fallback);
}

static inline void json_add_uint(json_text *out, uint64_t number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%llu", (unsigned long long)number);
  json_add(out, digits);
}

/* Appends a comma, unless an array or object has only just begun. */
static inline void json_add_comma(json_text *out) {
  if (out->len && !strchr("[{", out->ptr[out->len - 1])) json_add(out, ",");
}

/* The length of the well-formed UTF-8 character at the start of `s`, or 0. */
static inline size_t json_utf8_length_(const unsigned char *s, size_t len) {
  size_t need = s[0] < 0x80 ? 1 : s[0] < 0xC2 ? 0 : s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : s[0] < 0xF5 ? 4 : 0;
  if (need > len) return 0;
  for (size_t i = 1; i < need; i++) {
    /* The second byte rules out overlong forms, surrogates and what lies past U+10FFFF. */
    unsigned low = i > 1 ? 0x80 : s[0] == 0xE0 ? 0xA0 : s[0] == 0xF0 ? 0x90 : 0x80;
    unsigned high = i > 1 ? 0xBF : s[0] == 0xED ? 0x9F : s[0] == 0xF4 ? 0x8F : 0xBF;
    if (s[i] < low || s[i] > high) return 0;
  }
  return need;
}

/* Appends any bytes as a quoted string. What is not UTF-8 becomes U+FFFD. */
static inline void json_add_string(json_text *out, const char *bytes, size_t len) {
  json_add(out, "\"");
  for (size_t at = 0; at < len;) {
    const unsigned char *s = (const unsigned char *)bytes + at;
    size_t size = json_utf8_length_(s, len - at);
    if (!size || *s < 0x20 || *s == '"' || *s == '\\') {
      char escape[8];
      snprintf(escape, sizeof escape, "\\u%04x", size ? *s : 0xFFFDu);
      json_add(out, escape);
    } else {
      json_add_bytes(out, s, size);
    }
    at += size ? size : 1;
  }
  json_add(out, "\"");
}

static inline bool json_is_space_(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/* The first value in some bytes. It finds where the value ends, and leaves the rest to whoever reads it. */
static inline json json_read(const void *bytes, size_t len) {
  const char *s = (const char *)bytes;
  json absent = {NULL, 0};
  size_t start = 0, depth = 0;
  while (start < len && json_is_space_(s[start])) start++;
  for (size_t at = start; at < len; at++) {
    char c = s[at];
    if (c == '"') {
      for (at++; at < len && s[at] != '"'; at++) at += s[at] == '\\';
      if (at >= len) break;
    } else if (c == '{' || c == '[') {
      depth++;
    } else if (c == '}' || c == ']') {
      if (!depth--) break;
    } else if (at + 1 < len && !json_is_space_(s[at + 1]) && !memchr(",]}", s[at + 1], 3)) {
      continue;
    }
    if (!depth) {
      json value = {s + start, at + 1 - start};
      return value;
    }
  }
  return absent;
}

/* Steps through an array, or through an object's keys and values in turn:
 *   for (json item = {0}; json_next(array, &item);) ... */
static inline bool json_next(json container, json *item) {
  if (!container.len || (container.ptr[0] != '[' && container.ptr[0] != '{')) return false;
  const char *at = item->len ? item->ptr + item->len : container.ptr + 1, *end = container.ptr + container.len;
  while (at < end && (json_is_space_(*at) || *at == ',' || *at == ':')) at++;
  *item = json_read(at, (size_t)(end - at));
  return item->len > 0;
}

/* The code unit of the \uXXXX at `s`, or U+FFFD. */
static inline uint32_t json_code_unit_(const char *s, const char *end) {
  char hex[5] = {0};
  if (end - s < 6 || s[0] != '\\' || s[1] != 'u') return 0xFFFD;
  memcpy(hex, s + 2, 4);
  return strspn(hex, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(hex, NULL, 16) : 0xFFFD;
}

/* Decodes the next byte or escape of a string into `out`, moves `*at` past it, and gives its length. */
static inline size_t json_decode_(const char **at, const char *end, char out[4]) {
  const char *s = *at;
  if (s[0] != '\\' || end - s < 6 || s[1] != 'u') {
    bool escaped = s[0] == '\\' && end - s > 1;
    char c = s[escaped];
    out[0] = !escaped ? c : c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == 'b' ? '\b' : c == 'f' ? '\f' : c;
    *at += 1 + escaped;
    return 1;
  }
  uint32_t code = json_code_unit_(s, end), next = json_code_unit_(s + 6, end);
  bool pair = (code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00;
  *at += pair ? 12 : 6;
  if (pair) code = 0x10000 + ((code & 0x3FF) << 10) + (next & 0x3FF);
  else if ((code & 0xF800) == 0xD800) code = 0xFFFD;
  size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (size_t i = size - 1; i > 0; i--, code >>= 6) out[i] = (char)(0x80 | (code & 0x3F));
  out[0] = (char)(size == 1 ? code : (0xF00u >> size & 0xF0) | code);
  return size;
}

static inline bool json_is_string(json value) { return value.len >= 2 && value.ptr[0] == '"'; }

/* Appends the characters of a string value, without quotes or escapes. Any other value adds nothing. */
static inline void json_add_decoded(json_text *out, json value) {
  json_add(out, "");
  if (!json_is_string(value)) return;
  char bytes[4];
  for (const char *at = value.ptr + 1, *end = value.ptr + value.len - 1; at < end;)
    json_add_bytes(out, bytes, json_decode_(&at, end, bytes));
}

/* Whether a value is this string. */
static inline bool json_is(json value, const char *string) {
  if (!json_is_string(value)) return false;
  char bytes[4];
  size_t matched = 0, len = strlen(string);
  for (const char *at = value.ptr + 1, *end = value.ptr + value.len - 1; at < end;) {
    size_t size = json_decode_(&at, end, bytes);
    if (size > len - matched || memcmp(string + matched, bytes, size)) return false;
    matched += size;
  }
  return matched == len;
}

/* An object's field. */
static inline json json_get(json object, const char *key) {
  json absent = {NULL, 0}, item = absent;
  while (json_next(object, &item) && object.ptr[0] == '{') {
    bool found = json_is(item, key);
    if (!json_next(object, &item)) break;
    if (found) return item;
  }
  return absent;
}

/* A whole number from 0 up, or `fallback` for anything else. */
static inline uint64_t json_uint(json value, uint64_t fallback) {
  uint64_t number = 0;
  for (size_t i = 0; i < value.len; i++) {
    unsigned digit = (unsigned)(value.ptr[i] - '0');
    if (digit > 9 || number > (UINT64_MAX - digit) / 10) return fallback;
    number = number * 10 + digit;
  }
  return value.len ? number : fallback;
}

#endif
