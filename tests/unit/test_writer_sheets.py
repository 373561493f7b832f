import re

import pytest
from fakes import FakeWriter, fake_engine

from dialogue_server.causality.explanation import Cause
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.pipeline import respond
from dialogue_server.text import clauses_of, is_whole_clause
from dialogue_server.training.writer.ablation import ablate_causes
from dialogue_server.training.writer.evaluation import Answer, Examiner, Replies
from dialogue_server.training.writer.sheets import count_labels, write_sheet
from model_kit.errors import SetupError


def replies(word):
    untold = Answer(question="Who?", reply=word, right=None)
    return Replies(
        conversations=[[("Hi", word)] * 2], recall=[untold], voices=[("So", "Low", "Up")]
    )


def test_a_blind_sheets_labels_are_counted_for_each_writer(tmp_path):
    write_sheet({"aardvark": replies("Kind"), "zebra": replies("Cold")}, tmp_path)
    sheet = (tmp_path / "sheet.txt").read_text()
    assert not re.search("aardvark|zebra", sheet)
    talk = "\n".join(block for block in sheet.split("\n\n") if block.startswith("Person"))
    labels = [
        f"{n}, {'Good' if w == 'Kind' else 'bad'}"
        for n, w in re.findall(r"(\d+)\. Robot: (\w+)", talk)
    ]
    labels += [f"{n} {side}" for n, side in re.findall(r"(?s)(\d+)\. Which.*?([ab]): Low", sheet)]
    (tmp_path / "labels.txt").write_text("\r\n".join(labels), "utf-8-sig")
    counts = count_labels(tmp_path / "labels.txt", tmp_path)
    assert (counts["aardvark, conversations"], counts["zebra, conversations"]) == (
        {"good": 2},
        {"bad": 2},
    )
    assert (counts["zebra, voices"], counts["zebra, untold"]) == ({"matched": 1}, {"unlabelled": 1})
    (tmp_path / "labels.txt").write_text("\n".join(labels[:1] * 2))
    with pytest.raises(SetupError, match="line 2"):
        count_labels(tmp_path / "labels.txt", tmp_path)


class NoteReader(FakeWriter):
    def write(self, request):
        yield f"{request.note.rstrip('.')}."


def test_the_ablation_changes_only_the_note_and_its_pairs_are_counted_by_what_they_had(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr(respond, "note_on", lambda _affect: "Sad.")
    engine = fake_engine(store)
    cause = Cause(text="a loss", turn=1, score=1, path=["loss", "sad"])
    engine.finder.find = lambda *_: Finding([cause])
    engine.writer = served = NoteReader()
    first = ablate_causes(engine, "valid")[0]
    assert (first.nothing, first.cause, engine.writer) == ("Sad.", "Sad. About a loss.", served)
    assert first.path == "Sad. About a loss. Think of loss, sad."
    same_path = first.model_copy(update={"path": first.cause})
    write_sheet({"ours": Replies(causes=[same_path])}, tmp_path)
    sheet = (tmp_path / "sheet.txt").read_text()
    ((number, side),) = re.findall(r"(?s)(\d+)\. Which is better.*?([ab]): Sad\.\n", sheet)
    (tmp_path / "labels.txt").write_text(f"{number} {side}")
    assert count_labels(tmp_path / "labels.txt", tmp_path) == {"ours, cause": {"without": 1}}


def test_a_writer_that_knows_nothing_scores_nothing(store):
    engine = fake_engine(store)
    engine.writer.clauses = ["Pardon."]
    assert Replies(questions=Examiner(engine).questions()).figures()["questions_right"] == [0, 40]


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("Well done.", True),
        ("It is 3.", False),
        ("Ask Dr.", False),
        ("Oh,", False),
        ("At 9 a.", False),
    ],
)
def test_a_clause_leaves_at_once_unless_it_may_go_on(text, whole):
    assert is_whole_clause(text) == whole


def test_clauses():
    assert clauses_of("Oh, Dr. Lee says 3.5 days,\nso rest. Ok?") == [
        "Oh, Dr. Lee says 3.5 days,",
        "so rest.",
        "Ok?",
    ]
