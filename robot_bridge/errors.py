class BridgeError(Exception):
    """The bridge cannot go on. The message is one line that names the fix."""
