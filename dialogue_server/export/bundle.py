"""Everything about some conversations, in one folder."""

import json
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from dialogue_server.conversation.errors import NotFoundError
from dialogue_server.export.columns import TABLES, Subject
from dialogue_server.export.elan import write_elan
from dialogue_server.export.report import report
from dialogue_server.export.sheets import Sheet, write_dictionary
from dialogue_server.persona.memories import Memory
from dialogue_server.store.archive import Scope
from dialogue_server.store.database import StorageError
from dialogue_server.store.files import make_private
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Participant
from model_kit.errors import SetupError


def export(store: Store, scope: Scope, folder: Path, elan: bool = True) -> int:
    """Returns the number of turns. The folder appears only when it is whole."""
    # Files of an earlier export could hold someone who has since been deleted.
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SetupError(f"{folder} is in use: give --out a new or empty folder.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, suffix=".partial") as partial:
            (written := Path(partial, "export")).mkdir(mode=0o700)
            count = _write(store, scope, written, elan)
            make_private(*written.rglob("*"))
            written.replace(folder)
    except OSError as error:
        raise StorageError(f"Cannot write {folder}: {error.strerror}.") from error
    return count


def export_archive(store: Store, scope: Scope, file: IO[bytes]) -> None:
    with TemporaryDirectory() as scratch, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        export(store, scope, folder := Path(scratch, "export"))
        for path in folder.rglob("*.*"):
            archive.write(path, path.relative_to(folder))


def _write(store: Store, scope: Scope, folder: Path, elan: bool) -> int:
    count, setups = 0, set[str]()
    with ExitStack() as files:
        sheets = {table: Sheet(folder, table, files) for table in TABLES}
        people = {person.id: person for person in _participants(store, scope)}
        for person in people.values():
            sheets["participants"].add(about := Subject(participant=person))
            for entry in person.consent_history:
                sheets["consents"].add(about._replace(consent=entry))
            for memory in _memories(store, scope, person):
                sheets["memories"].add(about._replace(memory=memory))
        for session in store.archive.each_session(scope):
            about = Subject(session, participant=people.get(session.participant or ""))
            sheets["sessions"].add(about)
            for action in store.reviews.actions(session.id):
                sheets["actions"].add(about._replace(action=action))
            annotated, calls = [], dict[tuple[int, str], Subject]()
            for turn in store.archive.each_turn(session.id):
                _add_turn(sheets, calls, about._replace(turn=turn))
                count += 1
                setups.update(filter(None, [turn.setup]))
                annotated += [turn] if elan else []
            for call in calls.values():
                sheets["tool_calls"].add(call)
            if annotated:
                (folder / "elan").mkdir(exist_ok=True)
                write_elan(folder / "elan", session, annotated, store.recordings)
    lines = (json.dumps(store.setup(name)) + "\n" for name in sorted(setups))
    (folder / "setups.jsonl").write_text("".join(lines), "utf-8")
    write_dictionary(folder)
    if scope.study or scope.session:
        (folder / "report.html").write_text(report(store, scope), "utf-8")
    return count


def _add_turn(
    sheets: dict[str, Sheet], calls: dict[tuple[int, str], Subject], about: Subject
) -> None:
    """A call waits in `calls`, since its result comes with a later turn."""
    turn = about.turn
    assert turn
    sheets["turns"].add(about)
    for cause in turn.causes:
        sheets["causes"].add(about._replace(cause=cause))
    if turn.score:
        sheets["scores"].add(about)
    for result in turn.tool_results:
        if latest := max((key for key in calls if key[1] == result.id), default=None):
            calls[latest] = calls[latest]._replace(result=result, answered_in=turn.index)
    calls |= {(turn.index, call.id): about._replace(call=call) for call in turn.tool_calls}


def _memories(store: Store, scope: Scope, person: Participant) -> list[Memory]:
    """One conversation's export has only those that came from it."""
    try:
        return [
            each for each in store.memories.of(person.id) if scope.session in (None, each.session)
        ]
    except NotFoundError:  # deleted meanwhile
        return []


def _participants(store: Store, scope: Scope) -> list[Participant]:
    """It also refuses a scope that names nothing."""
    if scope.session or scope.participant:
        pseudonym = scope.participant or store.archive.summary(scope.session or "").participant
        return [store.studies.participant(pseudonym)] if pseudonym else []
    names = [scope.study] if scope.study else [study.name for study in store.studies.all()]
    return [participant for name in names for participant in store.studies.participants(name)]
