"""OpenAI's protocols, translated onto the turn engine. docs/openai.md says what is supported."""
