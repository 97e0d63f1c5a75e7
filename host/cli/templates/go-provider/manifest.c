#include "brant/shim.h"

BRANT_MANIFEST_JSON({
  "name": "{{name}}",
  "version": "0.1.0",
  "description": "A gateway that speaks Chat Completions",
  "interfaces": ["provider/1"],
  "needs": {"services": ["http"], "hosts": ["${{NAME}}_HOST"]},
  "providers": [{"id": "{{name}}", "default_model": "default", "keys": [
    {"name": "{{NAME}}_HOST", "description": "The gateway's address", "required": true},
    {"name": "{{NAME}}_API_KEY", "description": "Your key for the gateway", "secret": true, "required": true}
  ]}]
});
