"""Many conversations on one server: whose work goes first, and what happens when it is full."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import fake_engine, local_client
from hypothesis import given
from hypothesis import strategies as st
from serving import fake_app, wait_until

from dialogue_server.api.app import create_app
from dialogue_server.api.service import Service
from dialogue_server.settings import Settings
from model_kit.jobs import AbandonedError, Job, Scheduler, give_way


def run_behind_a_long_job(jobs, long_job_due):
    """The others arrive during its first pass. Returns their futures, and the long one's passes."""
    scheduler, passes = Scheduler(1), []

    def long_work():
        wait_until(lambda: len(scheduler) == 1 + len(jobs))
        give_way()
        passes.append(sum(job.begun for job in jobs))

    with ThreadPoolExecutor(1 + len(jobs)) as pool:
        pool.submit(scheduler.run, first := Job(long_work, long_job_due))
        wait_until(lambda: first.begun)
        futures = [pool.submit(scheduler.run, job) for job in jobs]
    assert not len(scheduler)
    return futures, passes


@given(st.lists(st.integers(0, 20), min_size=1, max_size=6))
def test_work_runs_by_its_deadline_and_may_come_between_the_passes_of_later_work(dues):
    order = []
    jobs = [Job(lambda due=due: order.append(due), due) for due in dues]
    _, overtaken_by = run_behind_a_long_job(jobs, 10.5)
    assert order == sorted(dues)
    assert overtaken_by == [sum(due < 10.5 for due in dues)]


def test_a_job_that_is_abandoned_or_fails_holds_up_no_other():
    jobs = [Job(list, 1, abandoned=True), Job(lambda: 1 / 0, 2), Job(lambda: "done", 3)]
    (dropped, failed, done), _ = run_behind_a_long_job(jobs, 0)
    assert isinstance(dropped.exception(), AbandonedError)
    assert not jobs[0].begun
    assert isinstance(failed.exception(), ZeroDivisionError)
    assert done.result() == "done"


def test_a_gpu_has_lanes_for_the_passes_that_it_batches():
    scheduler, together = Scheduler(3), threading.Barrier(3, timeout=30)
    with ThreadPoolExecutor(3) as pool:
        slots = pool.map(scheduler.run, [Job(together.wait, 0) for _ in range(3)])
        assert sorted(slots) == [0, 1, 2]


@pytest.fixture
def engine(store):
    return fake_engine(store, max_conversations=1)


@pytest.fixture
def client(engine):
    with local_client(create_app(Settings(), Service(engine, None))) as opened:
        yield opened


def path_of(store):
    return f"/v1/sessions/{store.create('Nao', None).id}"


def take_turn(stream):
    stream.send_json({"type": "text", "text": "Hello"})
    while (event := stream.receive_json())["type"] != "turn":
        pass
    return event["turn"]["index"]


def test_a_full_server_refuses_newcomers_and_goes_on_with_those_present(client, store):
    present, new = path_of(store), path_of(store)
    with client.websocket_connect(f"{present}/stream") as stream:
        for refusal in client.post("/v1/sessions"), client.post(f"{new}/turns", json={"text": "a"}):
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "10")
        with client.websocket_connect(f"{new}/stream") as refused:
            assert "full" in refused.receive_json()["detail"]
            assert refused.receive()["code"] == 1013
        assert take_turn(stream) == 1


def test_a_client_that_leaves_frees_its_place_and_its_cache(client, engine, store):
    engine.agent.new_context = object
    session = store.create("Nao", None).id
    with client.websocket_connect(f"/v1/sessions/{session}/stream") as stream:
        cache = engine.context_of(session)
        take_turn(stream)
        assert engine.context_of(session) is cache
    wait_until(lambda: client.post("/v1/sessions").status_code == 201)
    assert engine.context_of(session) is not cache


def test_a_resumed_stream_takes_the_place_of_its_dead_one_even_on_a_full_server(client, store):
    path = path_of(store)
    with client.websocket_connect(f"{path}/stream") as dead:
        take_turn(dead)
        with client.websocket_connect(f"{path}/stream?resume=true") as resumed:
            assert "resumed" in dead.receive_json()["detail"]
            assert dead.receive()["code"] == 4409
            assert take_turn(resumed) == 2
    assert [turn["index"] for turn in client.get(f"{path}?last=1").json()["turns"]] == [2]


def test_requests_past_the_queue_are_refused_at_once(client, engine):
    release = threading.Event()
    engine.agent.before_reading = lambda said: release.wait(30)
    with ThreadPoolExecutor(6) as pool:
        answers = [pool.submit(client.post, "/v1/affect", json={"text": "Hi"}) for _ in range(6)]
        wait_until(lambda: sum(answer.done() for answer in answers) == 2)
        release.set()
    assert sorted(answer.result().status_code for answer in answers) == [200] * 4 + [503] * 2


def test_a_server_that_has_fallen_behind_refuses_newcomers_until_it_catches_up(store):
    release = threading.Event()
    with local_client(app := fake_app(store)) as client, ThreadPoolExecutor(2) as pool:
        service = app.state.service
        service.engine.agent.before_reading = lambda said: release.wait(30)
        for _ in range(2):
            path = f"/v1/sessions/{store.create('Pepper', None).id}/turns"
            pool.submit(client.post, path, json={"text": "Hello"})
        wait_until(lambda: len(service._scheduler) == 2)
        statuses = [client.post("/v1/sessions").status_code]
        service.engine.clock.now += 10
        statuses.append(client.post("/v1/sessions").status_code)
        release.set()
        pool.shutdown()
        wait_until(lambda: not len(service._scheduler))
        assert [*statuses, client.post("/v1/sessions").status_code] == [201, 503, 201]
