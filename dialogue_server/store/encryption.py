"""Envelope encryption: each conversation's words are sealed with a data key of its own.

So is each memory, participant and study. Overwriting that one key erases them, wherever the
database has left copies. The data keys are sealed with a master key, which comes from the
passphrase. Without one it is no secret.
"""

import base64
import json
import os
import unicodedata
import zlib
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from sqlalchemy import ColumnElement, Connection, Insert, Select, Table, insert, select, update

from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.store.database import Database, StorageError
from dialogue_server.store.errors import NotEncryptedError, PassphraseError
from dialogue_server.store.tables import AnyRow, data_keys, housekeeping, sessions, studies

_NONCE, _KEY, _TAG = 12, 32, 16  # bytes
_ERASED = bytes(_NONCE + _KEY + _TAG)
_SHORTEST_PASSPHRASE, _LONGEST_PASSPHRASE = 12, 4096


class Cipher:
    """AES-256-GCM, so that damage is noticed too."""

    def __init__(self, secret: bytes | None = None) -> None:
        self.secret = secret or os.urandom(_KEY)
        self._aes = AESGCM(self.secret)

    def encrypt(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._aes.encrypt(nonce, plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        try:
            return self._aes.decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
        except (InvalidTag, ValueError) as error:
            raise StorageError(
                "A record cannot be read: it is damaged, or the passphrase has been changed."
            ) from error

    def seal(self, value: Any) -> bytes:
        """Anything that JSON can hold, compressed."""
        return self.encrypt(zlib.compress(json.dumps(value, separators=(",", ":")).encode()))

    def unseal(self, sealed: bytes | None) -> Any:
        return None if sealed is None else json.loads(zlib.decompress(self.decrypt(sealed)))

    def seal_text(self, text: str | None) -> str | None:
        """For a column of text."""
        if text is None:
            return None
        return base64.b64encode(self.seal(text.replace("\0", " "))).decode()

    def unseal_text(self, sealed: str | None) -> str | None:
        return None if sealed is None else str(self.unseal(base64.b64decode(sealed)))


NO_MASTER = Cipher(bytes(_KEY))


class Keyring:
    def __init__(self, database: Database, passphrase: str | None) -> None:
        self._database, self._master = database, NO_MASTER
        self.for_recordings: Cipher | None = None  # None unless the records are encrypted
        with database.reading() as connection:
            state = connection.execute(select(housekeeping)).one()
            used = any(connection.execute(select(t).limit(1)).first() for t in (sessions, studies))
        self._salt: bytes | None = state.salt
        if self._salt:
            self._unlock(passphrase, self._salt, state.recordings_key)
        elif passphrase and used:
            raise NotEncryptedError
        elif passphrase:
            try:
                self.change_passphrase(passphrase)
            except StorageError:  # servers that start together race to set it
                with database.reading() as connection:
                    state = connection.execute(select(housekeeping)).one()
                if not state.salt:
                    raise
                self._unlock(passphrase, state.salt, state.recordings_key)

    def add(self, connection: Connection, key: Cipher) -> int:
        """Returns what a session's `data_key` is set to."""
        self._check_master(connection, shared=True)
        row = insert(data_keys).values(sealed=self._master.encrypt(key.secret))
        return last_id(connection, row)

    def opened(self, sealed: bytes) -> Cipher:
        return Cipher(self._master.decrypt(sealed))

    def session(
        self, connection: Connection, session_id: str, lock: bool = False
    ) -> tuple[AnyRow, Cipher]:
        """Its row and its key. Whoever writes with the key must `lock`, or it may be replaced."""
        query = select(sessions).where(sessions.c.id == session_id)
        if not (row := connection.execute(query.with_for_update() if lock else query).first()):
            raise UnknownSessionError
        its_key = select(data_keys.c.sealed).where(data_keys.c.id == row.data_key)
        return row, self.opened(connection.scalar(its_key) or b"")

    def sealed_apart(self, connection: Connection, content: Any) -> dict[str, Any]:
        """The columns of a row that has a key of its own. Each change to it takes a new one."""
        key = Cipher()
        return {"data_key": self.add(connection, key), "content": key.seal(content)}

    def content(self, row: AnyRow) -> Any:
        """Of a row from `with_key`."""
        return None if row.data_key is None else self.opened(row.key).unseal(row.content)

    def erase(self, connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
        """The keys of those rows."""
        numbers = select(table.c.data_key).where(which, table.c.data_key.is_not(None))
        for number in connection.scalars(numbers).all():
            erase_key(connection, number)

    def change_passphrase(self, passphrase: str) -> None:
        salt = os.urandom(16)
        master, for_recordings = _derived(passphrase, salt), self.for_recordings or Cipher()
        with self._database.writing() as connection:
            self._check_master(connection, shared=False)
            live = select(data_keys).where(data_keys.c.sealed != _ERASED).with_for_update()
            for number, sealed in connection.execute(live).all():
                _overwrite(connection, number, master.encrypt(self._master.decrypt(sealed)))
            values = {"salt": salt, "recordings_key": master.encrypt(for_recordings.secret)}
            connection.execute(update(housekeeping).values(values))
        self._master, self._salt, self.for_recordings = master, salt, for_recordings

    def _unlock(self, passphrase: str | None, salt: bytes, recordings_key: bytes) -> None:
        if not passphrase:
            raise PassphraseError("These records are encrypted: give --passphrase-file.")
        self._master, self._salt = _derived(passphrase, salt), salt
        try:
            self.for_recordings = self.opened(recordings_key)
        except StorageError as error:
            raise PassphraseError("That is not the passphrase of these records.") from error

    def _check_master(self, connection: Connection, shared: bool) -> None:
        salt = connection.scalar(select(housekeeping.c.salt).with_for_update(read=shared))
        if salt != self._salt:
            raise StorageError("The passphrase has been changed: restart with the new one.")


def with_key(table: Table) -> Select[*tuple[Any, ...]]:
    """In one statement, so that the key fits its row even while another writer replaces both."""
    key = select(data_keys.c.sealed).where(data_keys.c.id == table.c.data_key)
    return select(table, key.label("key"))


def last_id(connection: Connection, row: Insert) -> int:
    """Insert it, and give its id. RETURNING would need a newer SQLite."""
    added = connection.execute(row).inserted_primary_key
    assert added
    return int(added[0])


def erase_key(connection: Connection, number: int) -> None:
    _overwrite(connection, number, _ERASED)


def read_passphrase(path: Path | None) -> str | None:
    if not path:
        return None
    try:
        with path.open("rb") as file:
            saved = file.read(_LONGEST_PASSPHRASE + 1)
        is_wide = saved.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell saves it
        passphrase = saved.decode("utf-16" if is_wide else "utf-8-sig").strip()
    except OSError as error:
        raise PassphraseError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise PassphraseError(f"{path} is not text: save the passphrase as UTF-8.") from error
    if len(passphrase) < _SHORTEST_PASSPHRASE or len(saved) > _LONGEST_PASSPHRASE:
        raise PassphraseError(
            f"{path} must hold only a passphrase, of {_SHORTEST_PASSPHRASE} characters or more."
        )
    return unicodedata.normalize("NFC", passphrase)


def _overwrite(connection: Connection, number: int, sealed: bytes) -> None:
    # These rows are only appended, and never change size, so SQLite never moves or copies one.
    connection.execute(update(data_keys).where(data_keys.c.id == number).values(sealed=sealed))


def _derived(passphrase: str, salt: bytes) -> Cipher:
    scrypt = Scrypt(salt, _KEY, n=2**15, r=8, p=3)  # one of OWASP's settings, in 32 MB
    return Cipher(scrypt.derive(passphrase.encode()))
