class RefusedError(Exception):
    """Input that cannot become a turn. The message names the cause; the conversation goes on."""


class TooLargeError(RefusedError):
    pass


class UnknownSessionError(RefusedError):
    def __init__(self) -> None:
        super().__init__("Unknown session: it was deleted or never made. POST /v1/sessions first.")


class UnknownTurnError(RefusedError):
    def __init__(self) -> None:
        super().__init__("The session has no turn of that index. Turns count from 1.")
