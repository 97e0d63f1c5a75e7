name: acme
display_name: Acme Agent
version: 2.0.0
contact: agents@acme.example
system_prompt: prompt.md
theme: {accent: "#d9480f"}
logo: logo.svg
links:
  docs: https://agents.acme.example/docs
update_url: https://agents.acme.example/releases
recipes: recipes
skills: skills

plugins: [openai, developer, platform, hooks, audit, web]
bundles: bundles

gateway:
  engine: openai
  base_url: https://gateway.acme.example/v1
  models: [acme-large, acme-small]

sign_in:
  issuer: https://id.acme.example
  client_id: acme-agent
  scopes: [openid, email, groups, offline_access]
  servers: ["https://mcp.acme.example/*"]

live_policy:
  url: https://agents.acme.example/releases/policy.json
  keys: [keys/acme.pub]

defaults:
  mode: smart_approve
  slash_commands:
    - {command: notes, recipe_path: release-notes}
  extensions:
    wiki: {uri: "https://mcp.acme.example/wiki"}

# What is fixed for a version. What may change between versions is in policy.yaml.
policy:
  providers: [gateway]
  publishers: [keys/acme.pub]
  sources: [distribution, installed]

package:
  summary: The coding agent of Acme's engineers
  maintainer: Acme Platform Team <agents@acme.example>
  copyright: 2026 Acme
  npm_name: "@acme/agent"
