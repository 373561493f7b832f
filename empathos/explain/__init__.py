"""Drawing a turn's reasoning."""
