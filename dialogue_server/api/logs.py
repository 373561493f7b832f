"""Keeping a person's words out of the server's log."""

import logging
import traceback
from typing import Any


def withhold_error_messages() -> None:
    """An exception's message may quote its input, so any logger gives only its kind and place."""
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
