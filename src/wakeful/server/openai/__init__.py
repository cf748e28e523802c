"""OpenAI's Chat Completions API, with agents as its models."""
