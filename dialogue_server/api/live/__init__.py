"""Conversations as they happen, for consoles and webhooks."""
