"""Flags made from the fields of a pydantic model, so that each setting is declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Optional

import typer
from pydantic import BaseModel, ValidationError

from model_kit.errors import SetupError

Command = Callable[..., None]


def bad_flag(error: ValidationError) -> SetupError:
    problem = error.errors()[0]
    flag = str(problem["loc"][0]).replace("_", "-")
    return SetupError(f"Bad value for --{flag}: {problem['msg'].removeprefix('Value error, ')}.")


def with_flags(parameter: str, model: type[BaseModel], *names: str) -> Callable[[Command], Command]:
    """Replace a command's `parameter` by flags for the named fields of `model`, or for all."""
    fields = {name: model.model_fields[name] for name in names or model.model_fields}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_model(**arguments: Any) -> None:
            given = {name: value for name in fields if (value := arguments.pop(name)) is not None}
            try:
                arguments[parameter] = model(**given)
            except ValidationError as error:
                raise bad_flag(error) from error
            command(**arguments)

        parameters = [
            p for p in inspect.signature(command).parameters.values() if p.name != parameter
        ]
        for name, field in fields.items():
            default = field.default is not None and str(field.default)
            option = typer.Option(help=field.description, show_default=default)
            kind: Any = Annotated[Optional[field.annotation], option]  # noqa: UP045
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=kind))
        vars(with_model)["__signature__"] = inspect.Signature(parameters)
        with_model.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_model

    return decorate
