"""python -m empathos.cli.equipment KIND FILE prints a bridge's persona or activity, as JSON."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

from dialogue_server.persona.activities.library import activity_of, is_file_name, read_activity
from dialogue_server.persona.files import read_persona
from model_kit.errors import SetupError


def compiled(kind: str, given: str) -> str:
    path = Path(given).expanduser()
    read: BaseModel
    if kind == "persona":
        read = read_persona(path)
    else:
        try:
            read = read_activity(path) if is_file_name(given) else activity_of(given)
        except ValueError as error:
            raise SetupError(f"--activity: {error}") from error
    return json.dumps(read.model_dump(mode="json", exclude_defaults=True))


if __name__ == "__main__":
    try:
        print(compiled(*sys.argv[1:]))
    except SetupError as mistake:
        sys.exit(str(mistake))
