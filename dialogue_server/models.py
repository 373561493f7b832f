"""Loading the models that the settings name."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from audio_affect.estimator import SHIPPED_VOICE
from audio_affect.listener import Listener
from audio_affect.loading import open_listener
from audio_affect.whisper.model import MODEL as WHISPER
from dialogue_server.affect.fusion import SHIPPED_FUSION, Fusion
from dialogue_server.agent.agent import SHIPPED_AGENT, SHIPPED_OPINION, Agent
from dialogue_server.agent.devices import has_torch, resolve_device
from dialogue_server.agent.onnx_runtime import OnnxRuntime, converts
from dialogue_server.agent.runtime import Runtime
from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR, Extractor
from dialogue_server.causality.finder import Finder
from dialogue_server.causality.knowledge import SHIPPED_ASSOCIATIONS, Knowledge
from dialogue_server.causality.reasoner import SHIPPED_REASONER, Reasoner, ReasonerWeights
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.pipeline.prefill import warm_up
from dialogue_server.conversation.turn_end import SHIPPED_JUDGE, TurnJudge
from dialogue_server.encoders.classifier import Classifier
from dialogue_server.persona.files import read_persona
from dialogue_server.persona.heads import SHIPPED_HEADS, load_heads
from dialogue_server.persona.reader import SHIPPED_READER, load_readers
from dialogue_server.persona.retrieval import HybridRetriever
from dialogue_server.persona.understanding import TrainedUnderstanding
from dialogue_server.safety.detector import SHIPPED_DETECTOR, Detector
from dialogue_server.safety.fixed_words import FixedWords
from dialogue_server.safety.screen import SHIPPED_SCREEN, Screen
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store
from dialogue_server.versions import cache_for, setup_of, with_switched_agent
from dialogue_server.writers.default.model import SHIPPED_WRITER, Model, writer_weights
from dialogue_server.writers.default.writer import DefaultWriter
from dialogue_server.writers.protocol import Writer
from dialogue_server.writers.small import SmallWriter
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError
from model_kit.heap import give_back_freed_memory

log = logging.getLogger(__name__)


def load_agent(settings: Settings, exact: bool = False) -> Agent:
    """`exact` asks for float32 in torch, where a CPU would run int8 and a GPU bfloat16."""
    weights = AdapterWeights.load(settings.agent_weights or SHIPPED_AGENT)
    opinion = _classifier(settings.opinion_weights or SHIPPED_OPINION, "opinion", settings)
    return Agent(weights, _runtime(weights, settings, exact), opinion, settings.drafts)


def _runtime(weights: AdapterWeights, settings: Settings, exact: bool) -> Runtime:
    device = resolve_device(settings.device)
    if not exact and converts(weights.base_model):
        if device == "cpu":
            return OnnxRuntime(weights, cache_for(settings), settings.threads)
        from dialogue_server.agent.batched_runtime import BatchedRuntime

        return BatchedRuntime.load(weights, device)
    if not has_torch():
        raise SetupError(f'Running {weights.base_model} needs torch: pip install ".[torch]".')
    from dialogue_server.agent.torch_runtime import TorchRuntime

    return TorchRuntime(weights, device)


def _classifier(path: Path, part: str, settings: Settings) -> Classifier:
    return Classifier(AdapterWeights.load(path, part), settings.cache, settings.threads)


def load_listener(settings: Settings) -> Listener:
    device, voice = resolve_device(settings.device), settings.voice_weights or SHIPPED_VOICE
    return open_listener(settings.recogniser, voice, device, settings.cache, settings.threads)


def load_fusion(settings: Settings) -> Fusion:
    return Fusion.load(settings.fusion_weights or SHIPPED_FUSION)


def load_judge(settings: Settings) -> TurnJudge:
    return TurnJudge.load(settings.turn_weights or SHIPPED_JUDGE)


def load_detector(settings: Settings) -> Detector:
    return Detector(_classifier(settings.safety_weights or SHIPPED_DETECTOR, "safety", settings))


def load_screen(settings: Settings) -> Screen:
    return Screen(_classifier(settings.screen_weights or SHIPPED_SCREEN, "screen", settings))


def cause_file(settings: Settings, shipped: Path) -> Path:
    return settings.cause_weights / shipped.name if settings.cause_weights else shipped


def load_finder(settings: Settings) -> Finder:
    weights = AdapterWeights.load(cause_file(settings, SHIPPED_EXTRACTOR), "causes")
    graphs = [cause_file(settings, SHIPPED_ASSOCIATIONS)]
    if settings.conceptnet.exists():
        log.info("Reasoning over ConceptNet too, from %s", settings.conceptnet)
        graphs.append(settings.conceptnet)
    return Finder(Extractor(weights, settings.cache, settings.threads), Knowledge(*graphs))


def states_read(agent: Agent, finder: Finder) -> str:
    return f"{agent.weights.identity()} {finder.extractor.weights.identity()}"


def load_reasoner(path: Path, agent: Agent, finder: Finder) -> Reasoner | None:
    weights = ReasonerWeights.load(path)
    of_kin = f"{agent.weights.kin} {finder.extractor.weights.identity()}"
    if weights.reads not in (states_read(agent, finder), of_kin):
        log.warning(
            "%s was fitted to other weights, so causes will not steer replies: run "
            "`empathos train causes` with this agent, and set --cause-weights.",
            path,
        )
        return None
    if agent.device == "cpu":
        return Reasoner(weights, agent.format, finder.vectors)
    from model_kit.torch_layers import TorchLayers

    layers = partial(TorchLayers, device=agent.device)
    return Reasoner(weights, agent.format, finder.vectors, layers)


def with_writer_chosen(settings: Settings) -> Settings:
    """A lab that has trained the small writer keeps it, until it names another."""
    trained_small = (
        settings.agent_weights or settings.cause_weights
    ) and not settings.writer_weights
    writer = settings.writer or ("small" if trained_small else "default")
    if writer not in ("default", "small") and not settings.writer_model:
        raise SetupError("An outside writer needs its model's name: set --writer-model.")
    return settings.model_copy(update={"writer": writer})


def load_writer(settings: Settings, small: Writer) -> Writer:
    if settings.writer == "small":
        return small
    if settings.writer and settings.writer != "default":
        from dialogue_server.writers.remote import RemoteWriter

        model, key = settings.writer_model or "", (settings.writer_key or "").strip()
        return RemoteWriter(settings.writer, model, key, settings.writer_seconds, small)
    give_back_freed_memory()  # of the other models' conversion
    weights = writer_weights(settings.writer_weights)
    device = resolve_device(settings.device)
    return DefaultWriter(Model(weights, device, settings.cache, settings.threads))


def load_engine(settings: Settings, meanwhile: Callable[[], object] = lambda: None) -> Engine:
    settings = with_writer_chosen(with_switched_agent(settings))
    FixedWords.of(settings)  # a mistake in them should not wait for the downloads
    persona = read_persona(settings.persona)
    store = Store.open(settings)  # first: a bad folder should not wait for the downloads
    fusion, judge = load_fusion(settings), load_judge(settings)
    # Over before the listener loads, whose limit on threads can deadlock with an import.
    with ThreadPoolExecutor(1) as beside:
        other_work = beside.submit(meanwhile)
        guards = load_detector(settings), load_screen(settings)
        agent, finder = load_agent(settings), load_finder(settings)
        reasoner = load_reasoner(cause_file(settings, SHIPPED_REASONER), agent, finder)
        other_work.result()
    listener = load_listener(settings)
    small = SmallWriter(agent, reasoner)
    writer = load_writer(settings, small)
    engine = Engine(
        agent, listener, *guards, finder, writer, small, store, settings, fusion=fusion, judge=judge
    )
    heads, readers = load_heads(settings), None if writer is small else load_readers(settings)
    engine.persona, engine.retriever = persona, HybridRetriever(heads, readers)
    engine.understanding = TrainedUnderstanding(heads)
    engine.setup = store.register_setup(_setup(engine, reasoner))
    engine.setup_for = partial(store.setup_for, engine.setup)
    warm_up(engine)
    return engine


def _setup(engine: Engine, reasoner: Reasoner | None) -> dict[str, Any]:
    settings = engine.settings
    weights = {
        "agent": settings.agent_weights or SHIPPED_AGENT,
        "opinion": settings.opinion_weights or SHIPPED_OPINION,
        "voice": settings.voice_weights or SHIPPED_VOICE,
        "fusion": settings.fusion_weights or SHIPPED_FUSION,
        "safety": settings.safety_weights or SHIPPED_DETECTOR,
        "screen": settings.screen_weights or SHIPPED_SCREEN,
        "turns": settings.turn_weights or SHIPPED_JUDGE,
        "understanding": settings.understanding_weights or SHIPPED_HEADS,
        "extractor": cause_file(settings, SHIPPED_EXTRACTOR),
        "associations": cause_file(settings, SHIPPED_ASSOCIATIONS),
    }
    if reasoner:
        weights["reasoner"] = cause_file(settings, SHIPPED_REASONER)
    bases = {
        "agent": engine.agent.weights.base_model,
        "words": settings.recogniser or WHISPER,
        "causes": engine.finder.extractor.weights.base_model,
    }
    if settings.writer == "default":
        weights["writer"] = settings.writer_weights or SHIPPED_WRITER
        bases["writer"] = writer_weights(settings.writer_weights).base_model
    if settings.writer != "small":
        weights["reader"] = settings.reader_weights or SHIPPED_READER
    if settings.fixed_words:
        weights["fixed_words"] = settings.fixed_words
    writer = "outside" if engine.writer.outside else settings.writer  # an address names a lab
    settings = settings.model_copy(update={"writer": writer, "region": engine.words.region})
    facts = {"device": engine.agent.device, "conceptnet": settings.conceptnet.exists()}
    return setup_of(settings, weights, {"base_models": bases, **facts})
