"""A conversation as an ELAN file, and its recordings as one WAV file on the same timeline."""

import io
import re
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from audio_affect.sound import RATE
from dialogue_server.store.archive import KeptTurn, Summary
from dialogue_server.store.recordings import WAV_FORMAT, Recordings

_LONGEST_GAP_MS = 120_000  # or a conversation resumed next day would be gigabytes of silence
_TYPED_MS, _MS_A_CHARACTER = 500, 67
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
_PERSON_TIERS = (
    "person",
    "text emotion",
    "voice emotion",
    "fused emotion",
    "causes",
    "reviewed emotion",
    "note",
)
_ROBOT_TIERS = ("robot", "author", "expression", "reviewed reply")


@dataclass
class _Placed:
    turn: KeptTurn
    person: tuple[int, int]  # milliseconds
    robot: tuple[int, int]


def write_elan(
    folder: Path, session: Summary, turns: list[KeptTurn], recordings: Recordings
) -> None:
    placed = _timeline(session, turns)
    date = session.created_at.isoformat(timespec="seconds")
    root = Element(
        "ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=date, FORMAT="2.8", VERSION="2.8"
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if any(turn.has_audio for turn in turns):
        name = f"{session.id}.wav"
        _write_audio(folder / name, session, placed, recordings)
        urls = {"MEDIA_URL": f"file:///{name}", "RELATIVE_MEDIA_URL": f"./{name}"}
        SubElement(header, "MEDIA_DESCRIPTOR", urls, MIME_TYPE="audio/x-wav")
    order = SubElement(root, "TIME_ORDER")
    speakers = dict.fromkeys(_PERSON_TIERS, session.participant or "person")
    speakers |= dict.fromkeys(_ROBOT_TIERS, _NOT_XML.sub(" ", session.robot_name))
    tiers = {
        name: SubElement(root, "TIER", LINGUISTIC_TYPE_REF="text", PARTICIPANT=who, TIER_ID=name)
        for name, who in speakers.items()
    }
    slots: list[tuple[int, str]] = []
    for number, (tier, span, text) in enumerate(_annotations(placed), 1):
        refs = {f"TIME_SLOT_REF{side}": f"ts{2 * number - 2 + side}" for side in (1, 2)}
        slots += zip(span, refs.values(), strict=True)
        annotation = SubElement(tiers[tier], "ANNOTATION")
        aligned = SubElement(annotation, "ALIGNABLE_ANNOTATION", refs, ANNOTATION_ID=f"a{number}")
        SubElement(aligned, "ANNOTATION_VALUE").text = _NOT_XML.sub(" ", text)
    for milliseconds, slot in sorted(slots):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(milliseconds))
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="text", TIME_ALIGNABLE="true")
    indent(root)
    ElementTree(root).write(folder / f"{session.id}.eaf", "UTF-8", xml_declaration=True)


def _timeline(session: Summary, turns: list[KeptTurn]) -> list[_Placed]:
    """In real time, except that long gaps are shortened and no two turns of a tier overlap."""
    placed: list[_Placed] = []
    shift = free_at = 0
    for turn in turns:
        length = turn.speech_ms or (_TYPED_MS if turn.heard else 1)
        due = round((turn.at - session.created_at).total_seconds() * 1000) - length + shift
        start = min(max(due, free_at), free_at + _LONGEST_GAP_MS)
        shift += start - due
        reply_at = start + length + turn.timings_ms.get("first_clause", 0)
        if placed:  # how long the robot spoke is an estimate, which its next words cut short
            begun, ended = placed[-1].robot
            placed[-1].robot = begun, min(ended, reply_at)
        spoken = reply_at, reply_at + max(_MS_A_CHARACTER * len(turn.reply), 1)
        placed.append(_Placed(turn, (start, start + length), spoken))
        free_at = reply_at
    return placed


def _annotations(placed: list[_Placed]) -> Iterator[tuple[str, tuple[int, int], str]]:
    for each in placed:
        turn, review = each.turn, each.turn.review
        estimates = turn.affect.text, turn.affect.voice, turn.affect.fused
        of_person = [
            turn.heard,
            *(estimate.emotion if estimate else None for estimate in estimates),
            " | ".join(cause.text for cause in turn.causes),
            review.emotion if review else None,
            review.note if review else None,
        ]
        expression = turn.behaviour.expression if turn.reply else None
        of_robot = [turn.reply, turn.author, expression, review.reply if review else None]
        for names, span, texts in (
            (_PERSON_TIERS, each.person, of_person),
            (_ROBOT_TIERS, each.robot, of_robot),
        ):
            yield from ((n, span, text) for n, text in zip(names, texts, strict=True) if text)


def _write_audio(
    path: Path, session: Summary, placed: list[_Placed], recordings: Recordings
) -> None:
    with wave.open(str(path), "wb") as whole:
        whole.setparams(WAV_FORMAT)

        def wait_until(milliseconds: int) -> None:
            whole.writeframes(bytes(2 * max(milliseconds * RATE // 1000 - whole.getnframes(), 0)))

        for each in placed:
            wait_until(each.person[0])
            if each.turn.has_audio and (wav := recordings.read(session.id, each.turn.index)):
                with wave.open(io.BytesIO(wav)) as part:
                    whole.writeframes(part.readframes((each.turn.speech_ms or 0) * RATE // 1000))
        wait_until(placed[-1].robot[1])
