provider: openai
model: test-model
OPENAI_HOST: http://127.0.0.1:8080
max_turns: 40
fallback_models:
- ollama/qwen3
extensions:
  memory: true
  todo: true
  notes: {enabled: false, type: stdio, cmd: notes-mcp, args: [--quiet], env_keys: [NOTES_TOKEN], timeout: 60}
