name: brant
display_name: brant
system_prompt: prompt.md
reads_goose: true
reads_claude_code: true
theme: {accent: "#2aa9a0"}
logo: logo.svg
defaults:
  price_catalogue: https://openrouter.ai/api/v1/models
