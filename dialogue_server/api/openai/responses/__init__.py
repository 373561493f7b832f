"""Responses, whose requests go the way of Chat Completions'."""
