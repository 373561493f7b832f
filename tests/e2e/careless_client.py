"""A program that misuses a simulated robot in every way. It prints what it saw, as JSON."""

import json
import os
import sys
import time

import qi


class Microphone:
    def processRemote(self, channels, samples, _stamp, pcm):
        seen["audio"] = [channels, samples, type(pcm).__name__]


def refused(call, *arguments):
    try:
        call(*arguments)
    except RuntimeError:
        return True
    return False


session = qi.Session()
session.connect(sys.argv[1])
names = "AudioDevice SpeechRecognition TextToSpeech AnimationPlayer Leds Motion Memory"
audio, ears, voice, player, leds, motion, memory = (
    session.service(f"AL{name}") for name in names.split()
)
seen, events = {}, set()
session.registerService("Mic", microphone := Microphone())
subscribers = {key: memory.subscriber(key) for key in sys.argv[2:]}
for key, subscriber in subscribers.items():
    subscriber.signal.connect(lambda _value, key=key: events.add(key))
ears.setVocabulary(["yes"], True)
ears.subscribe("Ears")
mistakes = {
    "format": (audio.setClientPreferences, "Mic", 44100, 3, 0),
    "unregistered": (audio.subscribe, "Nobody"),
    "vocabulary": (ears.setVocabulary, ["no"], False),
    "language": (voice.setLanguage, "Klingon"),
    "animation": (player.run, "animations/Stand/Emotions/Negative/Sad_1"),
    "tag": (player.runTag, "weeping"),
    "leds": (leds.fadeRGB, "NoseLeds", 0xFFFFFF, 0.0),
    "joint": (motion.setAngles, "Tail", 0.1, 0.1),
    "wheels": (motion.moveTo, 1.0, 0.0, 0.0),
}
seen["accepted"] = [name for name, call in mistakes.items() if not refused(*call)]
audio.subscribe("Mic")
audio.setClientPreferences("Mic", 16000, 3, 0)
motion.setAngles("HeadPitch", 1.0, 0.1)
motion.rest()
motion.setAngles("HeadYaw", 0.1, 0.1)
voice.say("\\style=joyful\\ \\mrk=1\\ Oh yes.")
seen["recognised"] = None
while not (seen["recognised"] and seen["recognised"][0] and "audio" in seen):
    time.sleep(0.05)
    seen["recognised"] = memory.getListData(["WordRecognized"])[0]
voice.say("\\rspd=999\\ \\audio=a\\ $a=1 \\")
voice.say(b"caf\xe9")
session.service("ALAnimatedSpeech").say("^pCall(x)")
queued = [voice.say(60 * "long ", _async=True) for _ in range(2)]
while not all(future.isFinished() for future in queued):
    time.sleep(0.3)
    voice.stopAll()
print("SEEN", json.dumps(seen | {"events": sorted(events)}), flush=True)
os._exit(0)
