class RefusedError(Exception):
    """Input that cannot become a turn. The message names the cause; the conversation goes on."""


class TooLargeError(RefusedError):
    pass


class NoSpeechError(RefusedError):
    def __init__(self) -> None:
        super().__init__("No speech was heard in the audio.")


class NotFoundError(RefusedError):
    pass


class ConflictError(RefusedError):
    """A sound request that the state of things rules out."""


class OvertakenError(ConflictError):
    def __init__(self) -> None:
        super().__init__("Another server has stored a turn meanwhile, so this one is not kept.")


class UnknownSessionError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("Unknown session: it was deleted or never made.")


class UnknownTurnError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("The session has no turn of that index. Turns count from 1.")
