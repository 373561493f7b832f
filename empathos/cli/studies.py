"""`empathos study`: design one, enrol people, and begin their conversations."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from empathos.cli.participants import add_commands, agreed_parts
from empathos.cli.records import opened, with_store_flags
from empathos.cli.writers import WRITER_FLAGS
from model_kit.errors import SetupError

study = typer.Typer(help="Run a study.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The study's.")]
PersonaFile = Annotated[Path | None, typer.Option(help="A YAML file: who the robot is.")]


@study.command()
@with_store_flags
def new(
    settings: Settings,
    name: Name,
    condition: Annotated[
        list[str],
        typer.Option(
            help="Repeat for each: fused, text-only, voice-only, no-causes, no-gestures, neutral, "
            "wizard, or your own, such as still:affect=text,gestures=off or "
            "ward:persona=FILE,activity=NAME_OR_FILE,profile=children,writer=small."
        ),
    ],
    retention_days: Annotated[int, typer.Option(help="0 is for ever.")] = 365,
    persona: PersonaFile = None,
) -> None:
    """Make a study. Of its conditions, only the personas can be changed afterwards."""
    from dialogue_server.persona.files import read_persona
    from dialogue_server.store.studies import Design

    try:
        design = Design.model_validate(
            {
                "name": name,
                "conditions": [_with_files_read(each) for each in condition],
                "retention_days": retention_days,
                "persona": persona and read_persona(persona),
            }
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


def _with_files_read(condition: str) -> Any:
    """Only a command line may name a file: the server opens none for a caller."""
    from dialogue_server.conversation.conditions import switches_of
    from dialogue_server.persona.activities.library import is_file_name, read_activity
    from dialogue_server.persona.files import read_persona

    try:
        given = switches_of(condition)
    except ValueError:
        return condition  # for the design to refuse
    if "persona" in given:
        given["persona"] = read_persona(Path(given["persona"]).expanduser())
    if is_file_name(given.get("activity", "")):
        script = read_activity(Path(given["activity"]).expanduser())
        given["activity"] = script.model_dump(mode="json", exclude_defaults=True)
    return given


@study.command("persona")
@with_store_flags
def study_persona(
    settings: Settings,
    name: Name,
    file: Annotated[Path | None, typer.Argument(help="Without one, it is printed.")] = None,
    condition: Annotated[str | None, typer.Option(help="Its own, over the study's.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Go without one.")] = False,
) -> None:
    """Choose who the robot is, in conversations that begin from now on."""
    from dialogue_server.persona.files import persona_text, read_persona

    if file and remove:
        raise SetupError("Give a file or --remove, and not both.")
    whose = f"Condition {condition} of {name}" if condition else name
    with opened(settings) as store:
        if file or remove:
            store.studies.set_persona(name, read_persona(file), condition)
        stored = store.studies.get(name).persona_of(condition)
    if not stored:
        print(f"{whose} has no persona of its own.")
    elif file:
        facts = f"{len(stored.facts)} fact{'' if len(stored.facts) == 1 else 's'}"
        print(f"{whose} has {stored.name or 'that persona'}, with {facts}.")
    else:
        print(persona_text(stored), end="")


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
                agreed, code = agreed_parts(person.consent), person.code and f"  code {person.code}"
                print(f"{person.id}  {person.condition}  agreed to: {agreed}{code or ''}")
            return
        for each in store.studies.all():
            conditions = ", ".join(condition.name for condition in each.conditions)
            size = len(store.studies.participants(each.name))
            kept = "  (small writer)" if each.writer else ""
            print(f"{each.name}  {size} enrolled  {conditions}{kept}")


add_commands(study)


@study.command()
@with_flags(
    "settings",
    Settings,
    *("home", "database", "passphrase_file", "cache", "device", "threads", "persona"),
    *WRITER_FLAGS,
)
def simulate(
    settings: Settings,
    name: Name,
    participants: Annotated[int, typer.Option(min=1, max=1000)] = 4,
    turns: Annotated[
        int | None,
        typer.Option(min=1, max=50, help="Of a visit; unless given, 3, or the script's."),
    ] = None,
    script: Annotated[Path | None, typer.Option(help="What each one says, a turn a line.")] = None,
    speak: Annotated[bool, typer.Option(help="In a synthetic voice, or else typed.")] = True,
    review: Annotated[bool, typer.Option(help="With the script's labels and replies.")] = False,
) -> None:
    """Rehearse a study with scripted participants, who agree to everything."""
    from audio_affect.synthesis import Synthesiser
    from dialogue_server.conversation.utterance import Utterance
    from dialogue_server.models import load_engine
    from empathos.cli.rehearsal_script import read_script, shipped_scripts
    from empathos.cli.simulated_study import Rehearsal, spoken_by

    with opened(settings) as store:
        enrolled = len(store.studies.participants(name))  # before the models take their time
        if script:
            scripts = [[visit[:turns] for visit in read_script(script, settings.max_characters)]]
            scripts *= participants
        else:
            shipped = shipped_scripts(turns or 3, settings.max_characters)
            scripts = list(islice(shipped, enrolled, enrolled + participants))
        engine = load_engine(settings)
        utter = spoken_by(Synthesiser(threads=settings.threads)) if speak else Utterance
        Rehearsal(engine, store, utter, review).run(name, scripts)
