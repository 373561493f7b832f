"""Keeping a conversation safe: what is heard, and what is about to be said."""
