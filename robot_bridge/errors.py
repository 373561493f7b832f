class BridgeError(Exception):
    """The bridge cannot go on. The message is one line that names the fix."""


class RobotLostError(Exception):
    """The robot has stopped answering."""
