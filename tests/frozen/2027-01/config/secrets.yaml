OPENAI_API_KEY: not-a-real-key
