"""Whose turn it is on a live stream: endpointing, barge-in, playback and queued input."""
