# Only `name` is required. Paths are relative to this file.
name: "NAME"
display_name: "NAME"
version: 1.0.0
system_prompt: prompt.md
# contact: help@example.com
# theme: {accent: "#0b7285"}
# links: {docs: "https://example.com/docs"}
# update_url: https://example.com/NAME

# Stock plugins by name, and your own by path. Without this key, every stock plugin is shipped.
# plugins: [openai, developer, harness, ./plugins]

# Indexes for your users. `plugins` can also take gateway@1.2.0 from them.
# indexes: {main: {location: "https://example.com/plugins", key: THE_SECOND_LINE_OF_ITS_PUB_FILE}}

# Your gateway, single sign-on to it, and a policy that you can change between versions.
# gateway: {engine: openai, base_url: "https://llm.example.com/v1", models: [large]}
# sign_in: {issuer: "https://id.example.com", client_id: NAME}
# live_policy: {url: "https://example.com/NAME/policy.json", keys: [release.pub]}

# Any setting. Users can override those that the policy does not lock.
# defaults:
#   provider: openai
#   model: gpt-4.1

# policy:
#   providers: [openai]
#   extensions: [developer]
#   locked: [OPENAI_HOST]
#   modes: [approve, smart_approve]
#   deny: ["shell(git push*)"]
