"""Adapting Whisper to children, lone words and fans."""
