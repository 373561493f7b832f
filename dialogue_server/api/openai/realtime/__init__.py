"""Realtime, over a WebSocket."""
