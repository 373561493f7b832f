"""The simulator's process. It takes JSON commands on standard input, and ends when that closes."""

import base64
import json
import os
import signal
import socket
import sys
import threading
from functools import partial

import qi

from audio_affect.sound import from_pcm
from robot_bridge.simulator import acting, hearing
from robot_bridge.simulator.journal import record
from robot_bridge.simulator.relay import relay
from robot_bridge.simulator.room import Room


def main(port: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent decides when it ends
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        record("failed", detail=f"Port {port} is busy: choose another with --robot-port.")
        return
    session, room, memory = qi.Session(), Room(), hearing.Memory()
    session.listenStandalone("tcp://127.0.0.1:0")
    recogniser = hearing.SpeechRecognition(memory)
    services = {
        "ALMemory": memory,
        "ALAudioDevice": hearing.AudioDevice(session, room),
        "ALSpeechRecognition": recogniser,
        "ALTextToSpeech": acting.TextToSpeech(room, recogniser.overhear),
        "ALLeds": acting.Leds(),
        "ALAnimationPlayer": acting.AnimationPlayer(),
        "ALBehaviorManager": acting.BehaviorManager(),
        "ALMotion": acting.Motion(),
    }
    for name, service in services.items():
        session.registerService(name, service)
    naoqi_url = str(session.endpoints()[0])
    naoqi_port = int(naoqi_url.rpartition(":")[2])
    threading.Thread(target=relay, args=(listener, naoqi_port), daemon=True).start()
    record("ready", url=f"tcp://127.0.0.1:{listener.getsockname()[1]}", unrelayed_url=naoqi_url)

    for command in map(json.loads, sys.stdin):
        if command["kind"] == "speak":
            samples = from_pcm(base64.b64decode(command["pcm"]))
            room.play(samples, partial(recogniser.overhear, command["words"]))
        elif command["kind"] == "touch":  # one pat presses and releases several sensors
            for pressed in (1.0, 0.0):
                memory.raiseEvent("FrontTactilTouched", pressed)
                memory.raiseEvent("MiddleTactilTouched", pressed)
    os._exit(0)  # libqi can abort in an ordinary exit


if __name__ == "__main__":
    main(int(sys.argv[1]))
