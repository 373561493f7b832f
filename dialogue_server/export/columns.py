"""Each table's columns and their meanings, from which the data dictionary is written too."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args

from dialogue_server.causality.explanation import Cause
from dialogue_server.conversation.records import Safety
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.tools import ToolCall, ToolResult
from dialogue_server.store.archive import KeptTurn, Summary
from dialogue_server.store.participants import Consent, ConsentEntry, Participant
from dialogue_server.store.reviews import Action

Kind = Literal["text", "integer", "number", "boolean", "time"]


class Subject(NamedTuple):
    """What one row is about."""

    session: Summary | None = None
    turn: KeptTurn | None = None
    cause: Cause | None = None
    action: Action | None = None
    participant: Participant | None = None
    consent: ConsentEntry | None = None
    memory: Memory | None = None
    call: ToolCall | None = None
    result: ToolResult | None = None
    answered_in: int | None = None


class Column(NamedTuple):
    name: str
    kind: Kind
    meaning: str
    value: Callable[[Subject], Any]


def _at(path: str) -> Callable[[Subject], Any]:
    """An attribute of an attribute, or None if one on the way is."""
    steps = [attrgetter(step) for step in path.split(".")]

    def value(found: Any) -> Any:
        for step in steps:
            found = None if found is None else step(found)
        return found

    return value


def _column(name: str, kind: Kind, path: str, meaning: str) -> Column:
    return Column(name, kind, meaning, _at(path))


def _estimate(side: str, source: str) -> list[Column]:
    fields: list[tuple[str, Kind, str]] = [
        ("emotion", "text", f"The likeliest emotion, {source}"),
        ("confidence", "number", "Its probability"),
        ("valence", "number", f"From -1 (unpleasant) to 1 (pleasant), {source}"),
        ("arousal", "number", f"From -1 (calm) to 1 (agitated), {source}"),
    ]
    return [_column(f"{side}_{n}", kind, f"turn.affect.{side}.{n}", m) for n, kind, m in fields]


def _timing(stage: str, meaning: str) -> Column:
    return Column(
        f"{stage}_ms",
        "integer",
        f"Milliseconds from `at` until {meaning}",
        lambda subject: subject.turn and subject.turn.timings_ms.get(stage),
    )


def _played(subject: Subject) -> str | None:
    gestures = subject.turn.played if subject.turn else None
    return None if gestures is None else "; ".join(gestures) or "none"


def _consents(path: str) -> list[Column]:
    return [
        _column(f"consent_{name}", "boolean", f"{path}.{name}", str(field.description)[:-1])
        for name, field in Consent.model_fields.items()
    ]


_SESSION = _column("session", "text", "session.id", "The conversation's id")
_TURN = _column("turn", "integer", "turn.index", "The turn's place in its conversation, from 1")
_CODE = _column("code", "text", "participant.code", "The lab's own code for the participant")
_WHO = [
    _column("study", "text", "participant.study", "The study's name"),
    _column("participant", "text", "participant.id", "A random pseudonym"),
    _CODE,
]
_VISIT = "Counts their conversations in which they spoke, from 1, with any since deleted"
_WHOSE = [
    _column("study", "text", "session.study", "Empty outside a study"),
    _column("participant", "text", "session.participant", "A random pseudonym"),
    _CODE,
    _column("condition", "text", "session.condition.name", "The condition's name"),
    _column("visit", "integer", "session.visit", _VISIT),
    _SESSION,
]
_AUTHORS = (
    "Who wrote the reply: agent, fixed (set words), greeting, approved or edited (the agent's "
    "draft, after the operator), operator, or caller (history that a chat client brought). "
    "Empty with no reply, or from an older release"
)
_MISHEARD = "Why `heard` was not answered: `unsure`, `language` (not English) or `wordless`"
_STATES = "After this turn: `asking`, `talking`, `pausing`, `done` or `stopped`"

TABLES: dict[str, list[Column]] = {
    "turns": [
        *_WHOSE,
        _TURN,
        _column("at", "time", "turn.at", "When the person finished, in UTC"),
        _column("heard", "text", "turn.heard", "The person's words; empty if the robot began"),
        _column("language", "text", "turn.language", "Of their speech, as an ISO 639-1 code"),
        _column("misheard", "text", "turn.misheard", _MISHEARD),
        _column("command", "text", "turn.command", "What they asked by voice, such as `slower`"),
        _column("speech_ms", "integer", "turn.speech_ms", "Length of the audio; empty if typed"),
        _column("has_audio", "boolean", "turn.has_audio", "A recording was kept"),
        _column("reply", "text", "turn.reply", "What the robot said, as far as it got"),
        _column("direction", "text", "turn.direction", "What the writer was asked to do"),
        _column("activity", "text", "turn.activity.name", "The one that was under way"),
        _column("activity_state", "text", "turn.activity.state", _STATES),
        _column("farewell", "text", "turn.farewell", "Why the robot took leave: `asked` or `time`"),
        _column("author", "text", "turn.author", _AUTHORS),
        _column("writer", "text", "turn.writer", "The model that wrote the reply or its draft"),
        _column(
            "spoken", "boolean", "turn.spoken", "False if the reply was only shown on a screen"
        ),
        _column("draft", "text", "turn.draft", "What was proposed to the operator"),
        _column("interrupted", "boolean", "turn.interrupted", "The reply was cut short"),
        *_estimate("text", "from the words"),
        *_estimate("voice", "from the voice"),
        *_estimate("fused", "as the robot answered it under the condition"),
        _column("mismatch", "boolean", "turn.affect.mismatch", "The voice contradicts the words"),
        _column("expression", "text", "turn.behaviour.expression", "The robot's manner"),
        _column("intensity", "number", "turn.behaviour.intensity", "Its strength, from 0 to 1"),
        _column("gesture", "text", "turn.behaviour.gesture", "As chosen; empty where they are off"),
        Column(
            "played", "text", "What the robot played: `none`, or empty if it did not say", _played
        ),
        _column("safety", "text", "turn.safety", "`crisis`, `emergency` or `assistance`"),
        _timing("proposed", "a draft reached the operator"),
        _timing("first_clause", "the reply's first clause was ready, with any operator's delay"),
        _timing("total", "the turn was last stored"),
        _column("reviewed_emotion", "text", "turn.review.emotion", "The label given in review"),
        _column("reviewed_reply", "text", "turn.review.reply", "The reply written in review"),
        _column("note", "text", "turn.review.note", "A note on the turn"),
        _column("ran_under", "text", "turn.condition", "The condition in force; differs if moved"),
        _column("setup", "text", "turn.setup", "Settings and model versions, in setups.jsonl"),
    ],
    "causes": [
        _SESSION,
        _TURN,
        _column("cause", "text", "cause.text", "A clause that explains the turn's feeling"),
        _column("said_in_turn", "integer", "cause.turn", "Where it was said; 0 is the situation"),
        _column("score", "number", "cause.score", "From 0 to 1"),
    ],
    "scores": [
        *_WHOSE,
        _TURN,
        _column("at", "time", "turn.at", "When the person finished, in UTC"),
        _column("activity", "text", "turn.score.activity", "Its name"),
        _column("version", "text", "turn.score.version", "Changes with any word of the script"),
        _column("item", "text", "turn.score.item", "The step's id"),
        _column("question", "text", "turn.score.question", "As the script has it"),
        _column("kind", "text", "turn.score.kind", "`scale`, `choice`, `yes_no` or `open`"),
        _column("status", "text", "turn.score.status", "`answered`, `skipped` or `unclear`"),
        _column("value", "number", "turn.score.value", "The score; empty if open or unanswered"),
        _column("label", "text", "turn.score.label", "The script's words for that score"),
        _column("heard", "text", "turn.heard", "The person's own words"),
        _column("reasked", "boolean", "turn.score.reasked", "It was asked a second time"),
    ],
    "tool_calls": [
        _SESSION,
        _TURN,
        _column("call", "text", "call.id", "The call's id"),
        _column("tool", "text", "call.name", "The function that the writer called"),
        _column("arguments", "text", "call.arguments", "A JSON object"),
        _column("answered_in", "integer", "answered_in", "The turn that took the result, if any"),
        _column("result", "text", "result.content", "Empty if it failed, timed out or never came"),
    ],
    "sessions": [
        *_WHOSE,
        _column("created_at", "time", "session.created_at", "When it began, in UTC"),
        _column("expires_at", "time", "session.expires_at", "When it is due to be deleted"),
        _column("ended_at", "time", "session.ended_at", "When it was ended or split"),
        _column(
            "robot_name", "text", "session.robot_name", "A persona's name, in `setup`, outranks it"
        ),
        _column("profile", "text", "session.profile", "The one that the robot said it ran"),
        _column("situation", "text", "session.situation", "What the robot was told beforehand"),
        _column("affect", "text", "session.condition.affect", "Answered: text, voice or fused"),
        *(
            _column(
                part, "boolean", f"session.condition.{part}", f"The condition's `{part}` switch"
            )
            for part in ("causes", "gestures", "empathy", "recall", "wizard")
        ),
        _column("writer", "text", "session.writer", "Its study's writer; empty for the server's"),
        _column("recording_stopped_at", "time", "session.recording_stopped_at", "When they asked"),
        *(
            _column(kind, "boolean", f"session.{kind}", f"A turn's `safety` is `{kind}`")
            for kind in get_args(Safety)
        ),
        _column("turns", "integer", "session.turn_count", "How many it has"),
        _column("note", "text", "session.note", "A note on the conversation"),
    ],
    "participants": [
        *_WHO,
        _column("condition", "text", "participant.condition", "The one that was assigned"),
        _column("simulated", "boolean", "participant.simulated", "No real person"),
        _column("visits", "integer", "participant.visits", "With any since deleted"),
        _column("rate", "number", "participant.rate", "Of the robot's speech to them, as now set"),
        _column("silence_ms", "integer", "participant.silence_ms", "That ends a turn, as now set"),
        _column("consented_at", "time", "participant.consented_at", "When consent last changed"),
        *_consents("participant.consent"),
    ],
    "consents": [
        *_WHO,
        _column("at", "time", "consent.at", "When it was recorded, in UTC"),
        _column("given_by", "text", "consent.given_by", "`self` or `guardian`; empty if unknown"),
        _column("spoken", "boolean", "consent.spoken", "They asked the robot to stop recording"),
        *_consents("consent.consent"),
    ],
    "memories": [
        *_WHO,
        _column("created_at", "time", "memory.created_at", "When it was first kept, in UTC"),
        _column("text", "text", "memory.text", "What the robot remembers"),
        _column("session", "text", "memory.session", "Where it came from; empty if from staff"),
        _column("turn", "integer", "memory.turn", "The turn that it came from"),
    ],
    "actions": [
        _SESSION,
        _column("at", "time", "action.at", "When, in UTC"),
        _column(
            "action", "text", "action.action", "An order, presence, silence_ms or stop_recording"
        ),
        _column("value", "text", "action.value", "Its mode, expression, turn, state or time"),
    ],
}
