"""Loading the models that the settings name."""

from audio_affect.estimator import SHIPPED_VOICE, VoiceEstimator
from audio_affect.listener import Listener
from audio_affect.whisper.model import Whisper
from dialogue_server.agent.agent import Agent
from dialogue_server.agent.devices import resolve_device
from dialogue_server.agent.onnx_runtime import OnnxRuntime
from dialogue_server.agent.safety import SHIPPED_SAFETY, CrisisDetector, SentenceEncoder
from dialogue_server.agent.weights import SHIPPED_AGENT, AgentWeights
from dialogue_server.conversation.engine import Engine
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store


def load_agent(settings: Settings) -> Agent:
    weights = AgentWeights.load(settings.agent_weights or SHIPPED_AGENT)
    if resolve_device(settings.device) == "cuda":
        from dialogue_server.agent.torch_runtime import TorchRuntime

        return Agent(weights, TorchRuntime(weights, "cuda"))
    return Agent(weights, OnnxRuntime(weights, settings.cache, settings.threads))


def load_listener(settings: Settings) -> Listener:
    estimator = VoiceEstimator(settings.voice_weights or SHIPPED_VOICE)
    return Listener(Whisper(settings.cache, settings.threads), estimator)


def load_detector(settings: Settings) -> CrisisDetector:
    encoder = SentenceEncoder(settings.threads)
    return CrisisDetector(encoder, settings.safety_weights or SHIPPED_SAFETY)


def load_engine(settings: Settings) -> Engine:
    store = Store(settings.home)  # first: a bad folder should not wait for the downloads
    models = load_agent(settings), load_listener(settings), load_detector(settings)
    return Engine(*models, store, settings)
