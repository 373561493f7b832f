"""Sound in; turn ends, words and voice affect out."""
