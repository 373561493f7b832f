"""The default writer: SmolLM3-3B, with our adapters or a lab's."""
