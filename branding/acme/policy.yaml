# The live policy. `brant policy publish` signs it, and every copy obeys it within `refresh`.
refresh: 5m
grace: 7d
lowest_version: 2.0.0

rules:
  models: ["acme-*"]
  extensions: [developer, skills, summon, "https://mcp.acme.example/*"]
  modes: [approve, smart_approve, chat]
  deny: ["shell(git push*)"]
  audit: {endpoint: "https://otel.acme.example"}

cases:
  - groups: [contractors]
    rules:
      deny: ["shell(ssh *)", "shell(kubectl *)"]
  - platforms: [windows]
    rules:
      deny: ["shell(reg *)"]
