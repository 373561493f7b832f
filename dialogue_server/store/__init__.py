"""Conversations, studies and reviews, in SQLite or PostgreSQL."""
