import asyncio
import json
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from websockets.asyncio.server import serve

from audio_affect.sound import RATE, from_pcm, level
from dialogue_server.settings import Settings
from empathos.bench import client, floor, growth, plots, race, recordings, sounds, systems, tables
from empathos.bench.exchange import Exchange, Outcome
from empathos.bench.figures import summary
from empathos.bench.peers import launch
from empathos.cli.bench import robot_counts
from model_kit.errors import SetupError
from model_kit.graph import Graph
from robot_bridge.simulator.processes import Child

LAST_SOUND = 10.0


def tone(seconds, loudness=0.1):
    return (loudness * np.sin(np.arange(round(seconds * RATE)) / 5)).astype(np.float32)


def say(turn, clause=0):
    return {"type": "say", "turn": turn, "clause": clause, "text": "I see."}


def done(turn):
    return {"type": "turn", "turn": {"index": turn, "timings_ms": {"heard": 200}}}


def exchange_of(*timed):
    exchange = Exchange()
    for at, event in timed:
        exchange.take(event, at)
    return exchange


def judged(*timed):
    return exchange_of(*timed).outcome("Hello.", "john", False, LAST_SOUND)


def outcome(wait=None, paused=False, cut_in=False):
    stages = {"heard": wait / 2} if wait else {}
    return Outcome(
        "Hi.", "john", paused, "Hi.", "Oh." if wait or cut_in else None, cut_in, wait, stages
    )


def test_a_recording_ends_at_its_last_sound_or_its_last_word():
    samples = np.concatenate([tone(0.3, 0.001), tone(1), tone(0.2, 0.01), tone(0.5, 0.001)])
    assert len(sounds.trimmed(samples, sounds.ROOM_LEVEL)) == 1.2 * RATE
    assert len(sounds.trimmed(samples, noise=0.01)) == RATE
    assert len(sounds.trimmed(samples, 0.01, [(8000, 22400)])) == 1.1 * RATE


def test_a_pause_goes_between_words_and_takes_the_place_of_their_gap():
    samples = np.concatenate([tone(1), tone(0.1, 0.001), tone(0.5)])
    words = [(320, 6400), (8000, 14400), (19200, 24000)]
    paused = sounds.with_pause(samples, sounds.ROOM_LEVEL, words, 2, 0.7)
    assert len(paused) == round(2.2 * RATE)
    assert not paused[RATE : round(1.7 * RATE)].any()
    assert level(paused[round(1.7 * RATE) :]) > 0.06


def test_a_pause_is_only_ever_in_mid_sentence():
    words = ["I", "got", "the", "job!", "They", "rang,", "just", "now."]
    assert sounds.pause_positions(words) == [2, 3, 5]
    assert sounds.pause_positions(["No."]) == []


def test_real_speech_is_by_held_out_speakers_and_the_draw_is_seeded(corpora):
    turns = recordings.drawn(32, 12, corpora)
    assert turns == recordings.drawn(32, 12, corpora)
    assert sum(bool(source.path) for source, paused in turns if not paused) == 16
    assert sum(bool(source.path) for source, paused in turns if paused) == 12
    rows = recordings.manifest(corpora, "librispeech-sample")
    trained_on = sorted({int(row["speaker"]) for row in rows})[1::2]
    for source, _ in turns:
        name = Path(source.path or "").name
        if source.origin == "crema-d":
            assert int(name.split("_")[0]) % 5 == 0
        elif source.path:
            assert int(name.split("-")[0]) not in trained_on


def test_the_wait_runs_to_the_first_clause_and_not_to_a_cue():
    found = judged((10.1, {"type": "cue"}), (10.5, say(1)), (10.9, say(1, 1)), (11, done(1)))
    assert (found.wait_ms, found.cut_in, found.stages_ms) == (500, False, {"heard": 200})


@pytest.mark.parametrize("times", [[9.9], [9.0, 10.5], [10.2, 12.0]])
def test_an_early_or_a_second_reply_is_a_cut_in_and_has_no_wait(times):
    found = judged(*((at, say(turn)) for turn, at in enumerate(times)))
    assert (found.cut_in, found.wait_ms) == (True, None)


def test_the_rest_of_a_cut_turn_is_waited_for():
    exchange = exchange_of((9.9, say(1)), (10.1, done(1)))
    assert not exchange.is_over(LAST_SOUND)
    exchange.take(say(2), 11)
    exchange.take(done(2), 12)
    assert exchange.is_over(LAST_SOUND)


@pytest.mark.parametrize(
    ("pieces", "clause", "wait"),
    [
        (["Oh", ",", " dear", ".", " Why", "?"], "Oh, dear.", 5000),
        (["Why", "?", " Tell"], "Why?", 2000),
        (["It", " is", " 3", ".", "5"], "It is 3.5", 6000),
    ],
)
def test_a_peers_tokens_are_cut_where_ours_are(pieces, clause, wait):
    events = [{"type": "ended"}, *({"type": "piece", "text": p} for p in pieces), {"type": "turn"}]
    found = judged(*enumerate(events, 10))
    assert (found.first_clause, found.wait_ms) == (clause, wait)
    assert found.stages_ms["first_token"] == 1000


@pytest.mark.parametrize(("last_at", "ran_dry"), [(11.25, False), (11.5, True)])
def test_later_clauses_give_the_eighth_word_and_can_come_too_late(last_at, ran_dry):
    times = enumerate([10.125, 10.25, 10.5, last_at])  # each has two words, and takes 0.4 s
    found = judged(*((at, say(1, clause)) for clause, at in times))
    assert (found.eighth_word_ms, found.ran_dry) == (1000 * (last_at - LAST_SOUND), ran_dry)
    assert judged((10.5, say(1))).eighth_word_ms is None


def test_a_peers_later_clauses_belong_to_its_one_reply():
    pieces = ["Oh", " dear.", " What", " went", " wrong", " at", " the", " vet?", " Tell", " me."]
    events = [{"type": "ended"}, *({"type": "piece", "text": p} for p in pieces), {"type": "turn"}]
    found = judged(*enumerate(events, 10))
    assert (found.wait_ms, found.eighth_word_ms, found.ran_dry) == (3000, 8000, True)


def test_the_peers_get_the_model_of_our_writer():
    models = [launch.chat_model(Settings(writer=writer)) for writer in ("default", "small")]
    assert models == ["HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-360M-Instruct"]
    with (
        pytest.raises(SetupError, match="--writer small"),
        launch.plain(Settings(writer="default")),
    ):
        pass


def test_a_reply_that_a_peer_throws_away_is_no_cut_in():
    start, end = [{"type": "ended"}, {"type": "piece", "text": "I"}], {"type": "turn"}
    found = judged(*enumerate([*start, {"type": "stop"}, end, *start, end], 6))
    assert (found.cut_in, found.wait_ms) == (False, 2000)


def test_the_race_is_reported_with_a_system_that_never_answered():
    others = [outcome(9000, paused=True), outcome(paused=True, cut_in=True), outcome()]
    costs = {"peak_memory_mb": 1500, "start_seconds": 4.0}
    played = {
        "empathos": [*(outcome(wait) for wait in range(100, 2200, 100)), *others],
        "plain": [outcome(4400)],
        "pipecat": [outcome()],
    }
    results = {"systems": {name: summary(turns) | costs for name, turns in played.items()}}
    lines = (line.strip("|").split("|") for line in tables.race_table(results).splitlines())
    rows = {label.strip(): [cell.strip() for cell in cells] for label, *cells in lines}
    assert rows["Median wait (ms)"] == ["1,100", "4,400", "-"]
    assert rows["95th percentile / median"] == ["1.82", "1.00", "-"]
    assert rows["Median / Empathos's"] == ["1.00", "4.00", "-"]
    assert rows["Cut-ins, paused turns"][0] == "1 of 2"
    assert rows["Unanswered"] == ["1", "0", "1"]
    assert rows["`heard` at (ms)"] == ["550", "2,200", "-"]
    assert [bar.get_width() for bar in plots.race_plot(results).axes[0].patches] == [1100, 4400]


def test_growth_compares_the_same_texts_from_turn_5_to_the_last():
    turns = [
        {"turn": n, "first_clause_ms": n % growth.WINDOW, "whole_ms": n, "memory_mb": 1}
        for n in range(1, 501)
    ]
    windows = growth.windows(turns)
    assert (windows[0]["first"], windows[-1]["last"]) == (5, 500)
    assert {window["first_clause_ms"] for window in windows} == {9.5}
    assert (windows[0]["whole_ms"], windows[-1]["whole_ms"]) == (14.5, 490.5)


def test_the_floor_counts_multiplied_weights_and_not_the_embeddings(tmp_path):
    graph = Graph()
    state = graph.embedding(np.ones((1000, 8)), graph.input("tokens", np.int64, [1]))
    graph.output("logits", graph.op("MatMul", state, np.ones((8, 50), np.float32)))
    graph.save(tmp_path / "agent.onnx")
    assert floor.streamed_bytes(tmp_path / "agent.onnx") == 8 * 50 * 4


def test_peak_memory_adds_up_a_systems_processes():
    @contextmanager
    def two_processes():
        code = ["-c", "held = b'x' * 100_000_000; print('up', flush=True); input()"]
        with closing(Child("first", code)) as first, closing(Child("second", code)) as second:
            yield first.wait_for_line("up", 30) + second.wait_for_line("up", 30)

    with systems.started(two_processes) as system:
        assert 200 < system.peak_memory_mb() < 300


def test_what_is_missing_or_mistyped_is_named():
    assert robot_counts("8, 1,2") == [1, 2, 8]
    with pytest.raises(SetupError, match="--robots"):
        robot_counts("1,0")
    missing = launch.pipecat(Settings(), Path(sys.executable), "no-such-program")
    with pytest.raises(SetupError, match=r"no-such-program.*--llama-server"), missing:
        pass


def against(handler, manner):
    """One second of tone, played to a stand-in peer."""

    async def run():
        async with serve(handler, "127.0.0.1", 0) as server:
            url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            return await race.play(url, [recordings.Recording("", "", False, tone(1))], manner)

    return asyncio.run(run())


def test_the_microphone_never_stops_and_the_robot_reports_its_speech():
    levels, reports = [], []

    async def answer_after_the_tone(socket):
        await socket.send("{}")
        async for message in socket:
            if isinstance(message, str):
                reports.append((json.loads(message)["state"], len(levels)))
                continue
            levels.append(level(from_pcm(message)))
            if len(levels) > 10 and levels[-11] > 0.01 > levels[-10]:
                await socket.send(json.dumps(say(1)))
                await socket.send(json.dumps(done(1)))

    [found] = against(answer_after_the_tone, client.Manner(speaks=True))
    assert found.wait_ms >= 200  # ten frames of the room had to be heard first
    assert min(levels) > 0
    assert sum(loudness > 0.01 for loudness in levels) == 50
    assert [state for state, _ in reports] == ["started", "finished"]
    assert reports[-1][1] < len(levels)


@pytest.mark.parametrize(("code", "error"), [(1013, client.RefusedError), (1011, SetupError)])
def test_a_refusal_is_told_from_a_crash(code, error):
    async def hang_up(socket):
        await socket.send("{}")
        await socket.close(code)

    with pytest.raises(error):
        against(hang_up, client.Manner())


def test_our_server_is_timed(server, tmp_path):
    turn = recordings.recording(recordings.Source("My dog died.", "ljspeech"), False, tmp_path)
    [found] = asyncio.run(race.play(str(server.base_url), [turn], client.Manner(speaks=True)))
    assert "dog" in found.heard
    assert found.wait_ms > 0
    assert "first_clause" in found.stages_ms
