from dialogue_server.conversation.errors import ConflictError
from model_kit.errors import SetupError


class EndedError(ConflictError):
    def __init__(self) -> None:
        super().__init__("This conversation is over: begin a new one.")


class PassphraseError(SetupError):
    pass


class NotEncryptedError(PassphraseError):
    def __init__(self) -> None:
        super().__init__(
            "There is a --passphrase-file, but these records are not encrypted: stop the server "
            "and run `empathos encrypt FILE`."
        )
