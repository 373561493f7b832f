"""Get the corpora from their publishers, and lay them out for the loaders."""
