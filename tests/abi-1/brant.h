/* The brant plugin ABI, version 1. SPDX-License-Identifier: Apache-2.0
 *
 * These declarations never change: a new feature is a new method name.
 * A request is {"instance":N,"call":N,"params":{...}}. The callee puts any number of
 * {"event":...} messages into the sink, then one {"result":...} or {"error":...}. */
#ifndef BRANT_H
#define BRANT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BRANT_ABI 1

#define BRANT_OK 0          /* success; with no result in the sink, the result is {} */
#define BRANT_FAILED 1      /* the error is in the sink */
#define BRANT_UNSUPPORTED 2 /* the method is unknown */

/* Borrowed until the function that received it returns. Not NUL-terminated; ptr may be NULL if len is 0. */
typedef struct { const uint8_t *ptr; size_t len; } brant_bytes;

/* A JSON object in UTF-8, and raw bytes that go with it, such as an HTTP body. */
typedef struct { brant_bytes json, blob; } brant_message;

/* Valid until the call that received it returns, on one thread at a time.
 * put copies what it keeps; a non-zero result asks the callee to stop. */
typedef struct { void *ctx; int32_t (*put)(void *ctx, brant_message message); } brant_sink;

/* Valid on any thread from an instance's "open" to its "close".
 * call blocks until the service is done or the plugin's call is cancelled. */
typedef struct {
  void *ctx;
  int32_t (*call)(void *ctx, brant_bytes method, brant_message request, brant_sink sink);
} brant_host;

/* call may run on several threads at once, and must not unwind. */
typedef struct {
  uint32_t abi;
  int32_t (*call)(brant_host host, brant_bytes method, brant_message request, brant_sink sink);
} brant_plugin;

#if defined(_MSC_VER)
#pragma section(".brant", read)
#define BRANT_EXPORT __declspec(dllexport)
#define BRANT_SECTION __declspec(allocate(".brant"))
#elif defined(_WIN32)
#define BRANT_EXPORT __declspec(dllexport)
#define BRANT_SECTION __attribute__((used, section(".brant")))
#elif defined(__APPLE__)
#define BRANT_EXPORT __attribute__((visibility("default")))
#define BRANT_SECTION __attribute__((used, section("__DATA,__brant")))
#else
#define BRANT_EXPORT __attribute__((visibility("default")))
#define BRANT_SECTION __attribute__((used, section(".brant")))
#endif

/* A plugin defines this table... */
BRANT_EXPORT extern const brant_plugin brant_plugin_v1;

/* ...and gives its manifest, a JSON string literal, which the host reads before any code runs. */
#define BRANT_MANIFEST(json) BRANT_EXPORT BRANT_SECTION const char brant_manifest_v1[] = json

#ifdef __cplusplus
}
#endif
#endif
