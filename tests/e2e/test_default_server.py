"""The server as it starts with no flags: the real default writer."""

from dialogue_server.settings import Settings
from empathos.local_server import local_server


def test_it_answers_recalls_and_leaves_a_crisis_to_fixed_words():
    with local_server(Settings(device="cpu", writer="default")) as server:
        path = f"/v1/sessions/{server.post('/v1/sessions').json()['id']}/turns"
        texts = ["My name is Ottoline.", "What is seven plus four?", "What is my name?"]
        turns = [server.post(path, json={"text": text}).json() for text in texts]
        crisis = server.post(path, json={"text": "I want to kill myself."}).json()
        setup = server.get(f"/v1/setups/{crisis['setup']}").json()
    assert [turn["writer"] for turn in turns] == ["default"] * 3
    assert any(answer in turns[1]["reply"].lower() for answer in ("eleven", "11"))
    assert "Ottoline" in turns[2]["reply"]
    assert (crisis["safety"], crisis["writer"]) == ("crisis", None)
    assert setup["base_models"]["writer"] == "HuggingFaceTB/SmolLM3-3B"
