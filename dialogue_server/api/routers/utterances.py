"""The two bodies that carry an utterance: JSON text, or a multipart recording."""

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from audio_affect.sound import NotAudioError, decode
from dialogue_server.api.schemas import TextBody
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.utterance import Utterance, checked_text
from dialogue_server.settings import Settings

# FastAPI describes one kind of body a route, and these routes take two.
UTTERANCE_OPENAPI = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": TextBody.model_json_schema()},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["audio"],
                    "properties": {
                        "audio": {"type": "string", "format": "binary"},
                        "text": {"type": "string", "description": "The words, if you know them."},
                    },
                }
            },
        },
    }
}


async def read_utterance(request: Request, settings: Settings) -> Utterance:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "application/json":
        body = TextBody.model_validate_json(await request.body())
        return Utterance(checked_text(body.text, settings.max_characters))
    if media_type != "multipart/form-data":
        raise HTTPException(
            415,
            'Send {"text": ...} with Content-Type application/json, or a multipart `audio` file.',
        )
    async with request.form(max_files=1, max_fields=8) as form:
        audio, text = form.get("audio"), form.get("text")
        if not isinstance(audio, UploadFile):
            raise RefusedError("The form has no file called `audio`.")
        if not audio.size:
            raise NotAudioError("The `audio` file is empty.")
        # Forms send an empty field for one that was left blank.
        given = isinstance(text, str) and text.strip()
        words = checked_text(given, settings.max_characters) if given else None
        return Utterance(words, await run_in_threadpool(decode, audio.file, settings.max_seconds))
