#include "brant/shim.h"

BRANT_MANIFEST_JSON({
  "name": "{{name}}",
  "version": "0.1.0",
  "description": "Counts the words in a text",
  "interfaces": ["extension/1"],
  "extensions": [{"id": "{{name}}", "description": "Counts the words in a text"}]
});
