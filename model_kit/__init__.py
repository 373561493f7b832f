"""Fetching, converting and caching models, for both the ears and the agent."""
