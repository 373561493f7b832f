"""Every setting. Each is a flag, or the variable EMPATHOS_<NAME>."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, Field, HttpUrl, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

Device = Literal["auto", "cpu", "cuda"]
SHORTEST_SILENCE_MS, LONGEST_SILENCE_MS = 100, 10_000
# They tie a server to one lab, and some may hold passwords.
LOCAL_SETTINGS = (
    *("host", "port", "home", "database", "crisis_webhook", "keyless_loopback"),
    *("max_requests_per_minute", "max_streams", "idle_seconds", "shutdown_seconds"),
    *("log_format", "log_requests", "tls_cert", "tls_key", "passphrase_file", "writer_key"),
)
_UNSET = ("", "0", "false", "no", "off")
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


def _url(text: str) -> str:
    try:
        sound = bool(HttpUrl(text)) and re.fullmatch(r"https?://[^/\s]\S*", text)
    except ValidationError:  # whose message would quote a secret
        sound = False
    if not sound:
        raise ValueError("give a URL such as https://HOST:PORT/PATH")
    return text


def _writer(text: str) -> str:
    if text in ("default", "small"):
        return text
    if not text.startswith("http"):
        raise ValueError("choose default, small, or a URL such as http://HOST:PORT/v1")
    if (url := HttpUrl(_url(text))).username or url.query:
        raise ValueError("put its key in EMPATHOS_WRITER_KEY, and not in the URL")
    return text


def _region(text: str) -> str:
    code = _not_blank(text).upper()
    return "GB" if code == "UK" else code


def _not_blank(text: str) -> str:
    if not re.search(r"\w", text):
        raise ValueError("it is blank")
    return text.strip()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EMPATHOS_", env_ignore_empty=True, allow_inf_nan=False
    )

    host: str = Field(default="127.0.0.1", description="Address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="Port; 0 takes a free one.")
    home: UserPath = Field(default=user_data_path("empathos"), description="For the records.")
    database: str | None = Field(default=None, description="A postgresql:// URL, or else SQLite.")
    passphrase_file: UserPath | None = Field(
        default=None, description="Holds the passphrase of encrypted records."
    )
    cache: UserPath = Field(default=user_cache_path("empathos"), description="Converted models.")
    data: UserPath = Field(default=Path("data"), description="Corpora, to train and evaluate.")

    tls_cert: UserPath | None = Field(default=None, description="A PEM file, to serve HTTPS.")
    tls_key: UserPath | None = Field(default=None, description="Its key, if in another file.")
    keyless_loopback: bool = Field(
        default=True, description="This computer needs no key. Switch it off behind a proxy."
    )
    log_format: Literal["text", "json"] = Field(default="text", description="Of the server's log.")
    log_requests: bool = Field(default=True, description="Log a line for each request.")
    shutdown_seconds: int = Field(default=20, ge=0, description="For turns to finish in.")

    device: Device = Field(default="auto", description="Where the large models run.")
    threads: int = Field(default=0, ge=0, description="CPU threads; 0 is one a core.")
    writer: Annotated[str, AfterValidator(_writer)] | None = Field(
        default=None,
        description="default, small, or an OpenAI-compatible URL. Unless set, default, or small "
        "with your own agent.",
    )
    writer_model: str | None = Field(default=None, max_length=200, description="At that URL.")
    writer_key: str | None = Field(default=None, repr=False, description="A variable, and no flag.")
    writer_seconds: float = Field(default=5, gt=0, description="To wait for each clause from it.")
    writer_weights: UserPath | None = Field(
        default=None, description="Your adapters for the default."
    )
    persona: UserPath | None = Field(default=None, description="A YAML file: who the robot is.")
    tool_seconds: float = Field(default=10, gt=0, description="For a stream's tool to answer in.")
    recogniser: str | None = Field(default=None, description="A Whisper, by name or folder.")
    voice: str | None = Field(default=None, description="A Piper voice, by name or file.")
    agent_weights: UserPath | None = Field(default=None, description="Your own trained agent.")
    opinion_weights: UserPath | None = Field(default=None, description="Your own second opinion.")
    voice_weights: UserPath | None = Field(default=None, description="Your own voice estimator.")
    fusion_weights: UserPath | None = Field(default=None, description="Your own fitted fusion.")
    safety_weights: UserPath | None = Field(default=None, description="Your own crisis detector.")
    screen_weights: UserPath | None = Field(default=None, description="Your own clause screen.")
    turn_weights: UserPath | None = Field(default=None, description="Your own end-of-turn judge.")
    understanding_weights: UserPath | None = Field(
        default=None, description="Your own heads for commands, answers, memories and subtext."
    )
    reader_weights: UserPath | None = Field(default=None, description="Your own reader of facts.")
    cause_weights: UserPath | None = Field(
        default=None, description="The folder that `empathos train causes` wrote."
    )
    conceptnet: UserPath = Field(
        default=user_data_path("empathos") / "conceptnet.sqlite3", description="ConceptNet's index."
    )

    silence_ms: int = Field(
        default=200,
        ge=SHORTEST_SILENCE_MS,
        le=LONGEST_SILENCE_MS,
        description="Shortest silence that ends a turn; raise it for slow speakers.",
    )
    max_conversations: int | None = Field(
        default=None, ge=1, description="At once; unless set, what the writer and device allow."
    )
    drafts: int = Field(default=3, ge=1, le=8, description="Drafts of a clause; 1 is quickest.")
    region: Annotated[str, AfterValidator(_region)] | None = Field(
        default=None, description="Whose emergency numbers to say, as GB; unless set, the locale's."
    )
    helpline: Annotated[str, AfterValidator(_not_blank)] | None = Field(
        default=None, description="Said after 'call' in a crisis; unless set, the region's."
    )
    fixed_words: UserPath | None = Field(default=None, description="Your own safety replies.")
    crisis_webhook: Annotated[str, AfterValidator(_url)] | None = Field(
        default=None, description="A URL that is told of each alarm."
    )
    voice_emotion: bool = Field(default=True, description="Estimate feelings from the voice.")
    retention_days: int = Field(
        default=30, ge=0, le=36_500, description="Of conversations outside a study; 0 is for ever."
    )
    max_characters: int = Field(default=2000, ge=1, description="Longest text of a turn.")
    max_seconds: float = Field(default=60, gt=0, description="Longest audio of a turn.")
    max_megabytes: float = Field(default=25, gt=0, description="Largest request.")
    max_requests_per_minute: int = Field(default=1200, ge=1, description="For each key.")
    max_streams: int = Field(default=4, ge=1, description="Open at once, for each robot key.")
    idle_seconds: float = Field(default=600, gt=0, description="Before a silent stream is closed.")

    def __init__(self, **given: Any) -> None:
        """A flag such as --no-voice-emotion is a variable too, and outranks its opposite."""
        switches = [name for name, f in type(self).model_fields.items() if f.annotation is bool]
        values = {name: os.environ.get(f"EMPATHOS_NO_{name.upper()}", "") for name in switches}
        off: dict[str, Any] = {
            n: False for n, value in values.items() if value.strip().lower() not in _UNSET
        }
        super().__init__(**off | given)

    def thrown_away_in(self, home: str) -> Self:
        """For a trial that must leave the lab's records alone, and alarm nobody."""
        # Empty and not None, so that in a child's environment they override ours.
        apart = {"home": Path(home), "database": "", "passphrase_file": "", "crisis_webhook": ""}
        plain = {"tls_cert": "", "tls_key": "", "keyless_loopback": True, "log_requests": False}
        return self.model_copy(update=apart | plain)
