"""The recogniser and the voice, each by itself."""
