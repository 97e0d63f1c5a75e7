provider: openai
model: test-model
OPENAI_HOST: http://127.0.0.1:8080
max_turns: 40
audit_endpoint: http://127.0.0.1:4318
