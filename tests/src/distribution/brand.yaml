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

plugins: [developer, ./plugins]

defaults:
  provider: gateway
  model: acme-large
  gateway_host: https://gateway.acme.example
  mode: smart_approve

policy:
  providers: [gateway]
  models: ["acme-*"]
  extensions: [developer, "https://mcp.acme.example/*"]
  publishers: [keys/acme.pub]
  sources: [distribution, installed]
  locked: [GATEWAY_HOST]
  modes: [approve, smart_approve, chat]
  deny: ["shell(git push*)"]
