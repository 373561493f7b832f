"""A connection's options, as `session.update` leaves them, and a response's own."""

from audio_affect.sound import RATE
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.prompting import Directions, Prompt, flat
from dialogue_server.api.openai.realtime import messages as up
from dialogue_server.api.openai.shared import MODEL, Json


class Configuration:
    def __init__(self, silence_ms: int, names_a_model: bool) -> None:
        self.silence_ms, self.speed, self.aloud = silence_ms, 1.0, True
        self.detection: str | None = "server_vad"
        self.input_rate = self.output_rate = VOICE_RATE
        # To Hugging Face's speech-to-speech server, whose clients name no model, null is 16 kHz.
        self._null_rate = VOICE_RATE if names_a_model else RATE
        self._declared, self._whole_instructions, self._may_call = Prompt(), "", True

    @property
    def prompt(self) -> Prompt:
        return Prompt(self._declared.instructions, self._declared.tools if self._may_call else ())

    def update(self, options: up.SessionOptions) -> list[str]:
        """Returns what was ignored, as do the methods below."""
        ignored, heard, said = list(options.ignored()), options.audio.input, options.audio.output
        if options.output_modalities:
            self.aloud = "audio" in options.output_modalities
        self.speed = said.speed or self.speed
        self.input_rate = self.rate_of(heard.format, self.input_rate)
        self.output_rate = self.rate_of(said.format, self.output_rate)
        if "turn_detection" in heard.model_fields_set:
            detection = heard.turn_detection
            self.detection = detection.type if detection else None
            self.silence_ms = (detection and detection.silence_duration_ms) or self.silence_ms
        if options.instructions is not None:
            ignored += self.instruct(options.instructions)
        if options.tools is not None:
            ignored += self._declared.declare(options.tools)
        if options.tool_choice is not None:
            self._may_call = options.tool_choice != "none"
            ignored += [] if options.tool_choice in ("auto", "none") else ["tool_choice"]
        return ignored

    def instruct(self, instructions: str) -> list[str]:
        self._whole_instructions = instructions.strip()
        return self._declared.instruct(instructions, "instructions")

    def direct(self, directions: Directions, options: up.ResponseOptions) -> list[str]:
        # To OpenAI a response's instructions replace the session's, so clients repeat those.
        own = (options.instructions or "").strip().removeprefix(self._whole_instructions)
        directions.lines.append(own)
        ignored, tools = list(options.ignored()), Prompt(tools=self._declared.tools)
        if options.tools is not None:
            ignored += tools.declare(options.tools)
        if options.tools is not None or (options.tool_choice and not self._may_call):
            directions.tools = tools.tools
        return ignored + directions.choose(options.tool_choice, tools.tools)

    def rate_of(self, given: up.Format | None, otherwise: int) -> int:
        return int(given.rate or self._null_rate) if given else otherwise

    def shown(self, session_id: str) -> Json:
        detection = self.detection and {
            "type": self.detection,
            "silence_duration_ms": self.silence_ms,
            "create_response": True,
            "interrupt_response": True,
        }
        return {
            "id": session_id,
            "object": "realtime.session",
            "type": "realtime",
            "model": MODEL,
            "instructions": self._declared.instructions,
            "tools": [flat(tool) for tool in self._declared.tools or ()],
            "tool_choice": "auto" if self._may_call else "none",
            "output_modalities": ["audio" if self.aloud else "text"],
            "audio": {
                "input": {
                    "format": {"type": "audio/pcm", "rate": self.input_rate},
                    "transcription": {"model": MODEL, "language": "en"},
                    "turn_detection": detection,
                },
                "output": {
                    "format": {"type": "audio/pcm", "rate": self.output_rate},
                    "voice": MODEL,
                    "speed": self.speed,
                },
            },
        }
