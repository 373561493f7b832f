"""Every setting. Each is a flag, or the variable EMPATHOS_<NAME>."""

from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

Device = Literal["auto", "cpu", "cuda"]
SHORTEST_SILENCE_MS, LONGEST_SILENCE_MS = 100, 10_000
# They tie a server to one lab, and two may hold passwords.
LOCAL_SETTINGS = (
    *("host", "port", "home", "database", "crisis_webhook", "keyless_loopback"),
    *("max_requests_per_minute", "max_streams", "idle_seconds", "shutdown_seconds"),
    *("log_format", "log_requests", "tls_cert", "tls_key", "passphrase_file"),
)
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EMPATHOS_", env_ignore_empty=True)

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
    agent_weights: UserPath | None = Field(default=None, description="Your own trained agent.")
    opinion_weights: UserPath | None = Field(default=None, description="Your own second opinion.")
    voice_weights: UserPath | None = Field(default=None, description="Your own voice estimator.")
    fusion_weights: UserPath | None = Field(default=None, description="Your own fitted fusion.")
    safety_weights: UserPath | None = Field(default=None, description="Your own crisis detector.")
    screen_weights: UserPath | None = Field(default=None, description="Your own clause screen.")
    turn_weights: UserPath | None = Field(default=None, description="Your own end-of-turn judge.")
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
        default=None, ge=1, description="At once; unless set, 6 on a CPU and 64 on a GPU."
    )
    drafts: int = Field(default=3, ge=1, le=8, description="Drafts of a clause; 1 is quickest.")
    helpline: str = Field(default="a local helpline", description="Named in the crisis reply.")
    crisis_webhook: str | None = Field(
        default=None, pattern=r"^https?://\S+$", description="A URL that is told of each crisis."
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

    def thrown_away_in(self, home: str) -> Self:
        """For a trial that must leave the lab's records alone, and alarm nobody."""
        # Empty and not None, so that in a child's environment they override ours.
        apart = {"home": Path(home), "database": "", "passphrase_file": "", "crisis_webhook": ""}
        plain = {"tls_cert": "", "tls_key": "", "keyless_loopback": True, "log_requests": False}
        return self.model_copy(update=apart | plain)
