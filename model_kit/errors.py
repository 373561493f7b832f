class SetupError(Exception):
    """Something that the operator must put right. The message is one line that names the fix."""
