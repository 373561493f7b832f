"""The default writer: SmolLM3-3B, with adapters that act only on the reply being written."""
