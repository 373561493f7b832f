"""`empathos study`: design one, enrol people, and begin their conversations."""

from typing import Annotated, Literal

import typer
from pydantic import ValidationError

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from empathos.cli.records import opened, with_store_flags
from model_kit.errors import SetupError

study = typer.Typer(help="Run a study.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The study's.")]
Pseudonym = Annotated[str, typer.Argument(help="The participant's.")]
OtherCondition = Annotated[str | None, typer.Option(help="In place of the one that is drawn.")]
TakePart = Annotated[bool | None, typer.Option(help="Agrees to talk, and to the words being kept.")]
Audio = Annotated[bool | None, typer.Option(help="Agrees to the voice being recorded.")]
Training = Annotated[bool | None, typer.Option(help="Agrees to reviewed turns training the model.")]
Memory = Annotated[bool | None, typer.Option(help="Agrees to be greeted with the last topic.")]
Outside = Annotated[bool | None, typer.Option(help="Agrees to an outside model reading the words.")]


@study.command()
@with_store_flags
def new(
    settings: Settings,
    name: Name,
    condition: Annotated[
        list[str],
        typer.Option(
            help="Repeat for each: fused, text-only, voice-only, no-causes, no-gestures, neutral, "
            "wizard, or your own, such as still:affect=text,gestures=off."
        ),
    ],
    retention_days: Annotated[int, typer.Option(help="0 is for ever.")] = 365,
) -> None:
    """Make a study. Its conditions cannot be changed afterwards."""
    from dialogue_server.store.studies import Design

    try:
        design = Design.model_validate(
            {"name": name, "conditions": condition, "retention_days": retention_days}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        location = " ".join(part for part in problem["loc"] if isinstance(part, str))
        raise SetupError(
            f"Bad {location}: {problem['msg'].removeprefix('Value error, ')}."
        ) from error
    with opened(settings, may_be_new=True) as store:
        store.studies.create(design)
    print(f"Made {name}, with conditions {', '.join(each.name for each in design.conditions)}.")


@study.command()
@with_store_flags
def writer(
    settings: Settings,
    name: Name,
    writer: Annotated[Literal["small", "server"], typer.Argument(help="`server` is its --writer.")],
) -> None:
    """Choose what writes the replies, in conversations that begin from now on."""
    with opened(settings) as store:
        store.studies.set_writer(name, "small" if writer == "small" else None)
    whose = "the small writer" if writer == "small" else "the server's own writer"
    print(f"New conversations of {name} use {whose}.")


@study.command("list")
@with_store_flags
def list_studies(settings: Settings, name: Annotated[str | None, typer.Argument()] = None) -> None:
    """The studies, or one study's participants."""
    with opened(settings) as store:
        if name:
            for person in store.studies.participants(name):
                agreed = ", ".join(part for part, given in person.consent if given) or "nothing"
                print(f"{person.id}  {person.condition}  agreed to: {agreed}")
            return
        for each in store.studies.all():
            conditions = ", ".join(condition.name for condition in each.conditions)
            size = len(store.studies.participants(each.name))
            kept = "  (small writer)" if each.writer else ""
            print(f"{each.name}  {size} enrolled  {conditions}{kept}")


@study.command()
@with_store_flags
def enrol(
    settings: Settings,
    name: Name,
    condition: OtherCondition = None,
    take_part: TakePart = False,
    audio: Audio = False,
    training: Training = False,
    memory: Memory = False,
    outside_writer: Outside = False,
) -> None:
    """Record a new participant's consent, and print their pseudonym."""
    from dialogue_server.store.studies import Consent

    given = {"take_part": take_part, "audio": audio, "training": training, "memory": memory}
    given["outside_writer"] = outside_writer
    with opened(settings) as store:
        print(store.studies.enrol(name, Consent.model_validate(given), condition).id)


@study.command()
@with_store_flags
def consent(
    settings: Settings,
    pseudonym: Pseudonym,
    take_part: TakePart = None,
    audio: Audio = None,
    training: Training = None,
    memory: Memory = None,
    outside_writer: Outside = None,
) -> None:
    """Change the parts of a consent that you name. --no-audio erases their recordings."""
    given = {"take_part": take_part, "audio": audio, "training": training, "memory": memory}
    given["outside_writer"] = outside_writer
    changes = {part: value for part, value in given.items() if value is not None}
    with opened(settings) as store:
        if changes:
            store.studies.change_consent(pseudonym, changes)
        now = store.studies.participant(pseudonym).consent
    print("Agreed to:", ", ".join(part for part, agreed in now if agreed) or "nothing")


@study.command()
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


@study.command()
@with_flags(
    "settings", Settings, "home", "database", "passphrase_file", "cache", "device", "threads"
)
def simulate(
    settings: Settings,
    name: Name,
    participants: Annotated[int, typer.Option(min=1, max=1000)] = 4,
    turns: Annotated[int, typer.Option(min=1, max=50, help="Of each participant.")] = 3,
    speak: Annotated[bool, typer.Option(help="In a synthetic voice, or else typed.")] = True,
    review: Annotated[bool, typer.Option(help="With the script's labels and replies.")] = False,
) -> None:
    """Rehearse a study with scripted participants, who agree to everything."""
    from empathos.cli.simulated_study import simulate_study

    with opened(settings) as store:
        store.studies.get(name)  # before the models take their time
        simulate_study(store, settings, name, participants, turns, speak, review)
