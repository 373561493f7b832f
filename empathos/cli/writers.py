"""`empathos train writer` and `empathos evaluate writer`."""

from pathlib import Path

from dialogue_server.settings import Settings
from dialogue_server.training.writer.recipe import WriterRecipe
from empathos.cli.flags import with_flags
from empathos.cli.training import Out, torch_device


@with_flags("settings", Settings, "device", "cache", "threads")
@with_flags("recipe", WriterRecipe)
def train_writer(settings: Settings, recipe: WriterRecipe, out: Out = Path("runs/writer")) -> None:
    """Fine-tune the default writer. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training.writer import trainer

    path = trainer.train_writer(recipe, out, device, settings.cache, settings.threads)
    print(f"Serve it with --writer-weights {path}")
