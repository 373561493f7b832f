"""The server's log: structured, marked with the request's id, and without a person's words."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from dialogue_server.api import metrics
from dialogue_server.settings import Settings

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure_log(settings: Settings) -> None:
    withhold_error_messages()
    for name in list(logging.root.manager.loggerDict):  # so that every line has the one format
        logging.getLogger(name).handlers.clear()
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else _TextFormatter())
    logging.basicConfig(handlers=[handler, _ErrorCounter(logging.ERROR)], force=True)
    logging.captureWarnings(True)
    logging.getLogger("dialogue_server.api.middleware.observer").setLevel(
        logging.INFO if settings.log_requests else logging.WARNING
    )
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes a bad body


class _ErrorCounter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        metrics.ERRORS.inc()


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        head = {"time": _time_of(record), "level": record.levelname, "message": record.getMessage()}
        trace = {"traceback": record.exc_text} if record.exc_text else {}
        return json.dumps(head | _fields_of(record) | trace)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={json.dumps(value)}" for name, value in _fields_of(record).items())
        line = " ".join([_time_of(record), record.levelname, record.getMessage().strip(), *fields])
        return f"{line}\n{record.exc_text}" if record.exc_text else line


def _time_of(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields_of(record: logging.LogRecord) -> dict[str, Any]:
    fields = {"request_id": REQUEST_ID.get(), **getattr(record, "fields", {})}
    return {name: value for name, value in fields.items() if value is not None}


def withhold_error_messages() -> None:
    """An exception's message may quote its input, so loggers give only its kind and location."""
    make = logging.getLogRecordFactory()

    def without_message(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make(*arguments, **options)
        if record.exc_info and (error := record.exc_info[1]):
            record.exc_info, record.exc_text = None, _whereabouts(error)
        return record

    logging.setLogRecordFactory(without_message)


def _whereabouts(error: BaseException | None) -> str:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return "\n".join(
        f"Traceback:\n{''.join(traceback.format_tb(each.__traceback__))}{type(each).__name__}"
        for each in reversed(chain)
    )
