"""Teaching the default writer a study's reviewed replies: `empathos train writer --from-study`."""

import hashlib
import random
import shutil
from contextlib import closing
from pathlib import Path

from dialogue_server.settings import Settings
from dialogue_server.store.files import PRIVATE_FOLDER, make_private
from dialogue_server.store.store import Store
from dialogue_server.training.study.lessons import Lesson, held_out_of, lessons_by_participant
from dialogue_server.training.writer.corrections import corrected_dialogues
from dialogue_server.training.writer.dialogues import WrittenDialogue, WrittenTurn, writer_dialogues
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.writer.trainer import Losses, teach
from dialogue_server.versions import learners_of, note_learners
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.base import BASE_MODEL
from dialogue_server.writers.default.model import SHIPPED_WRITER
from dialogue_server.writers.instructions import about_the_robot

_REVIEWED_TO_A_WRITTEN = 4  # a written dialogue has about so many replies


def train_from_study(
    settings: Settings, study: str, recipe: WriterRecipe, out: Path, device: str
) -> tuple[Path, Losses]:
    """The losses are on the replies of participants that it did not learn from."""
    if not recipe.start_from and recipe.base_model == BASE_MODEL:
        recipe = recipe.model_copy(update={"start_from": SHIPPED_WRITER})
    with closing(Store.open(settings)) as store:
        lessons = lessons_by_participant(store, study)
    found = {name: [_dialogue(x) for x in own if x.reply] for name, own in lessons.items()}
    held_out = held_out_of([name for name in found if found[name]])
    learners = [name for name in found if found[name] and name not in held_out]
    taught, tests = ([x for name in names for x in found[name]] for names in (learners, held_out))
    written = writer_dialogues(recipe.files)
    count = min(recipe.dialogues or len(taught) // _REVIEWED_TO_A_WRITTEN, len(written))
    taught += random.Random(recipe.seed).sample(written, count)
    taught += corrected_dialogues(recipe.corrections)

    # Named by its inputs, so that a new review or a withdrawal never resumes an old run.
    work = out / "reading" / hashlib.sha256(repr((taught, tests)).encode()).hexdigest()[:12]
    out.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    work.mkdir(parents=True, exist_ok=True)
    make_private(work.parent)
    for earlier in set(work.parent.glob("*/")) - {work}:
        shutil.rmtree(earlier)
    weights, losses = teach(taught, tests, recipe, work, device, settings.cache, settings.threads)
    inherited = learners_of(recipe.start_from) if recipe.start_from else []
    note_learners(path := out / "writer.safetensors", learners + inherited)
    weights.save(path, "writer")
    make_private(path)
    shutil.rmtree(work.parent)  # the model's reading of their words
    return path, losses


def _dialogue(lesson: Lesson) -> WrittenDialogue:
    context = [WrittenTurn(said, "", reply) for said, reply in lesson.script.exchanges]
    header = tuple(about_the_robot(Briefing(lesson.script.robot_name)))
    turns = (*context, WrittenTurn(lesson.said, "", lesson.reply or ""))
    return WrittenDialogue(header, turns, frozenset(range(len(context))))
