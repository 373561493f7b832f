"""The `empathos study` commands that are about one participant."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from pydantic import ValidationError

from dialogue_server.settings import Settings
from empathos.cli.flags import bad_flag
from empathos.cli.records import opened, with_store_flags
from model_kit.errors import SetupError

if TYPE_CHECKING:
    from dialogue_server.store.participants import Consent, Details

Pseudonym = Annotated[str, typer.Argument(help="The participant's.")]
OtherCondition = Annotated[str | None, typer.Option(help="In place of the one that is drawn.")]
TakePart = Annotated[bool | None, typer.Option(help="Agrees to talk, and to the words being kept.")]
Audio = Annotated[bool | None, typer.Option(help="Agrees to the voice being recorded.")]
Training = Annotated[bool | None, typer.Option(help="Agrees to reviewed turns training the model.")]
Memory = Annotated[bool | None, typer.Option(help="Agrees to be remembered from visit to visit.")]
Outside = Annotated[bool | None, typer.Option(help="Agrees to an outside model reading the words.")]
GivenBy = Annotated[Literal["self", "guardian"] | None, typer.Option(help="Who gave this consent.")]
Code = Annotated[str | None, typer.Option(help="The lab's own for them, for the export.")]
Rate = Annotated[float | None, typer.Option(help="Of the robot's speech to them: 0.5 to 2.")]
Silence = Annotated[int | None, typer.Option(help="The shortest silence that ends their turn.")]


def add_commands(study: typer.Typer) -> None:
    for command in (enrol, consent, participant, start):
        study.command()(command)


def agreed_parts(consent: "Consent") -> str:
    return ", ".join(part for part, given in consent if given) or "nothing"


@with_store_flags
def enrol(
    settings: Settings,
    name: Annotated[str, typer.Argument(help="The study's.")],
    condition: OtherCondition = None,
    take_part: TakePart = False,
    audio: Audio = False,
    training: Training = False,
    memory: Memory = False,
    outside_writer: Outside = False,
    given_by: GivenBy = None,
    code: Code = None,
    rate: Rate = None,
    silence_ms: Silence = None,
) -> None:
    """Record a new participant's consent, and print their pseudonym."""
    from dialogue_server.store.participants import Consent

    given = {"take_part": take_part, "audio": audio, "training": training, "memory": memory}
    agreed = Consent.model_validate(given | {"outside_writer": outside_writer})
    details = _details(code=code, rate=rate, silence_ms=silence_ms)
    with opened(settings) as store:
        print(store.studies.enrol(name, agreed, condition, False, given_by, details).id)


@with_store_flags
def consent(
    settings: Settings,
    pseudonym: Pseudonym,
    take_part: TakePart = None,
    audio: Audio = None,
    training: Training = None,
    memory: Memory = None,
    outside_writer: Outside = None,
    given_by: GivenBy = None,
) -> None:
    """Change the parts of a consent that you name. Withdrawing erases recordings or memories."""
    given = {"take_part": take_part, "audio": audio, "training": training, "memory": memory}
    given["outside_writer"] = outside_writer
    changes = {part: value for part, value in given.items() if value is not None}
    with opened(settings) as store:
        if changes or given_by:
            store.studies.change_consent(pseudonym, changes, given_by=given_by)
        print("Agreed to:", agreed_parts(store.studies.participant(pseudonym).consent))


@with_store_flags
def participant(
    settings: Settings,
    pseudonym: Pseudonym,
    code: Code = None,
    rate: Rate = None,
    silence_ms: Silence = None,
    usual_pace: Annotated[bool, typer.Option("--usual-pace", help="Drop their own pace.")] = False,
) -> None:
    """Show a participant with their consent history, after changing what you name."""
    changes: dict[str, Any] = {"rate": None, "silence_ms": None} if usual_pace else {}
    changes |= _details(code=code, rate=rate, silence_ms=silence_ms).model_dump(exclude_unset=True)
    with opened(settings) as store:
        if changes:
            store.studies.change_details(pseudonym, changes)
        person = store.studies.participant(pseudonym)
    print(
        f"{person.id}  study {person.study}  condition {person.condition}  visits {person.visits}"
    )
    pace = f"rate {person.rate or 'usual'}  silence-ms {person.silence_ms or 'usual'}"
    print(f"code {person.code or 'none'}  {pace}")
    for entry in person.consent_history:
        by = f"{entry.given_by or 'giver not recorded'}{', to the robot' if entry.spoken else ''}"
        print(f"{entry.at:%Y-%m-%d %H:%M} UTC  {by}  agreed to: {agreed_parts(entry.consent)}")


@with_store_flags
def start(
    settings: Settings,
    pseudonym: Pseudonym,
    condition: OtherCondition = None,
    robot_name: Annotated[str, typer.Option()] = "Pepper",
    owner: Annotated[str | None, typer.Option(help="The name of the robot's key, if any.")] = None,
) -> None:
    """Begin a participant's conversation, and print its id for `empathos bridge --session`."""
    if not pseudonym:
        raise SetupError("The pseudonym is empty: `empathos study list NAME` shows them.")
    with opened(settings) as store:
        print(store.create(robot_name, None, pseudonym, condition, owner).id)


def _details(**flags: Any) -> "Details":
    from dialogue_server.store.participants import Details

    try:
        return Details(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise bad_flag(error) from error
