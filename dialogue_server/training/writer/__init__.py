"""Training and judging the default writer."""
