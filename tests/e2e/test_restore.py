"""A backup is checked before it is restored, and is restored whole or not at all."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from lab import Lab, everything_in, files_in, tone

from audio_affect.sound import to_pcm
from dialogue_server.store.backup import back_up, restore
from dialogue_server.store.database import FILE_NAME, StorageError
from dialogue_server.store.errors import PassphraseError
from dialogue_server.store.store import Store
from model_kit.errors import SetupError

PASSPHRASE = "seven purple cafés"


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    with closing(Store(folder / "home")) as store:
        lab = Lab(store)
        for _ in range(3):
            lab.talk(lab.enrol(audio=True), "Hello", "Goodbye", samples=tone(0.2))
        back_up(store, folder / "good")
    return folder / "good"


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute(statement)


def of_another_program(path):
    path.unlink()
    run_sql(path, "CREATE TABLE recipes (name)")


def overwrite_a_page(path):
    """One that is not read as the database is opened."""
    with closing(sqlite3.connect(path)) as file:
        (page,) = file.execute("SELECT rootpage FROM sqlite_master WHERE name = 'turns'").fetchone()
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"?" * 4096)


_DAMAGE = {
    "empty": (lambda path: path.write_bytes(b""), "is empty"),
    "foreign": (of_another_program, "not from Empathos"),
    "text": (lambda path: path.write_text("notes " * 100), "is damaged"),
    "cut short": (halve, "is damaged"),
    "a page overwritten": (overwrite_a_page, "is damaged"),
    "a table lost": (lambda path: run_sql(path, "DROP TABLE actions"), "nothing was"),
    "a key lost": (lambda path: run_sql(path, "DELETE FROM data_keys WHERE id = 3"), "damaged"),
    "a turn changed": (
        lambda path: run_sql(path, "UPDATE turns SET content = zeroblob(99) WHERE rowid = 6"),
        r"Conversation \w+ is damaged",
    ),
    "a recording cut": (lambda path: halve(max(path.parent.rglob("*.wav"))), "2.wav is damaged"),
}


def test_a_damaged_backup_is_named_and_leaves_room_for_a_retry(backup, either_store, tmp_path):
    for name, (damage, cause) in _DAMAGE.items():
        damage(shutil.copytree(backup, tmp_path / name) / FILE_NAME)
        with pytest.raises(SetupError, match=cause):
            restore(tmp_path / name, either_store)
        assert not any(everything_in(either_store).values()), name
        assert not [*(tmp_path / "home").rglob("*.wav"), *(tmp_path / "home").glob("*.partial")]
    restore(backup, either_store)
    assert len(everything_in(either_store)["turns"]) == 6
    assert len(list((tmp_path / "home").rglob("*.wav"))) == 6


def test_a_restore_that_cannot_write_its_recordings_can_be_tried_again(backup, store, tmp_path):
    (tmp_path / "recordings").write_text("in the way")
    with pytest.raises(SetupError, match="Nothing was restored"):
        restore(backup, store)
    (tmp_path / "recordings").unlink()
    restore(backup, store)
    assert len(list(tmp_path.rglob("*.wav"))) == 6


def test_encrypted_records_keep_neither_a_voice_nor_a_usable_key(backup, tmp_path, database):
    with closing(Store(tmp_path, database)) as before:
        restore(backup, before)
        rows, session_id = everything_in(before), everything_in(before)["sessions"][0]["id"]
        wav = before.recordings.read(session_id, 1)
        with closing(Store(tmp_path, database)) as store:
            store.encrypt(PASSPHRASE)
        # A server that was left running must not add to them under the old master key.
        with pytest.raises(StorageError, match="passphrase has been changed"):
            before.create("Pepper", None)
        with pytest.raises(StorageError, match="cannot be read"):
            before.load(session_id)
    with closing(Store(tmp_path, database, passphrase=PASSPHRASE)) as store:
        assert (everything_in(store), store.recordings.read(session_id, 1)) == (rows, wav)
        with pytest.raises(PassphraseError, match="needs a passphrase too"):
            back_up(store, tmp_path / "plain")
    assert to_pcm(tone(0.01)) not in b"".join(files_in(tmp_path).values())
