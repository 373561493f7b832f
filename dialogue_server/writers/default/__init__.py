"""The default writer: SmolLM3-3B, and any adapters that a lab has trained for it."""
