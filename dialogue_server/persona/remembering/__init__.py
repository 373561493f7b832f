"""Choosing what to remember of a conversation, and how to speak of it at the next."""
