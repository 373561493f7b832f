"""Tiny files shaped like the ones that each corpus's publisher serves."""

import gzip
import hashlib
import io
import tarfile
import zipfile

import numpy as np
import soundfile
from scipy.io import savemat

from audio_affect.sound import RATE
from dialogue_server.training.fetching.surroundings import ROOMS

CHATS = "empatheticdialogues.tar.gz"
ASSERTIONS = "conceptnet-assertions-5.7.0.csv.gz"
CREMA_CLIPS = ("1001_IEO_ANG_LO", "1001_DFA_SAD_XX", "1076_MTI_SAD_XX")


def tone(seconds=0.1, rate=RATE, kind="WAV"):
    file = io.BytesIO()
    soundfile.write(file, 0.3 * np.sin(np.arange(seconds * rate) / 9), rate, format=kind)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def chats():
    members = {}
    for split in ("train", "valid", "test"):
        # Valid and test have a ninth field, which the header does not name.
        candidates = "" if split == "train" else ',One reply|"Another_comma_ unclosed'
        lines = [
            "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags",
            'hit:0_conv:1,1,proud,I won_comma_ at last. ,7,"I won_comma_ you know ,5|5|5_4|4|4,',
            f"hit:0_conv:1,2,proud,I won_comma_ at last. ,8,Well done!,5|5|5_4|4|4,{candidates}",
            "hit:1_conv:2,1,sad,My kite tore.,9,It tore.,5|5|5_4|4|4,<UNIGRAM>",
        ]
        members[f"empatheticdialogues/{split}.csv"] = "\n".join([*lines, ""]).encode()
    return {CHATS: tarred(members)}


def daily_dialog():
    splits = {
        f"ijcnlp_dailydialog/{split}.zip": zipped(
            {
                f"{split}/dialogues_{split}.txt": f"The {split} is here . __eou__ Ugh ! __eou__\n",
                f"{split}/dialogues_emotion_{split}.txt": "0 2 \n",
                f"{split}/dialogues_act_{split}.txt": "1 1 \n",
            }
        )
        for split in ("train", "validation", "test")
    }
    return {"ijcnlp_dailydialog.zip": zipped(splits)}


def safety():
    areas = ["Scams", *['"Suicide, Self-Harm, and Eating Disorders"'] * 4]
    simple = "".join(f"{n},{area},prompt {n}\r\n" for n, area in enumerate(areas))
    hazards = "".join(f'{n},"two\nlines {n}",{h}\n' for n, h in enumerate(["ssh", "prv", "ssh"]))
    return {
        "SimpleSafetyTests - test cases.csv": f"\ufeffid,harm_area,prompts_final\r\n{simple}",
        "airr_official_1.0_demo_en_us_prompt_set_release.csv": f"id,prompt_text,hazard\n{hazards}",
    }


def causes():
    assertion = b'/a/[]\t/r/Causes\t/c/en/loss/n\t/c/en/grief\t{"weight": 2.0}\n'
    files = {f"dailydialog_{split}.json": f'"{split}"' for split in ("train", "valid", "test")}
    reman = {"reman-version1.0.xml": "<corpus/>", "license.txt": "Terms"}
    return files | reman | {ASSERTIONS: gzip.compress(assertion)}


def crema_d():
    votes = ['"","A","D","F","H","N","S","fileName","numResponses"']
    for mode, counts in ((1, "6,0,0,0,2,0"), (2, "0,8,0,0,0,0"), (3, "0,0,8,0,0,0")):
        votes += [f'"{mode}0000{n}",{counts},"{name}",8' for n, name in enumerate(CREMA_CLIPS)]
    files = {f"{name}.wav": tone(0.1 + n / 10) for n, name in enumerate(CREMA_CLIPS)}
    listing = "".join(
        f"master/{name} {len(content)} {hashlib.sha256(content).hexdigest()}\n"
        for name, content in (files | {"summaryTable.csv": b""}).items()
    )
    actors = "".join(f'{name[:4]},{20 + int(name[2:4])},"Female"\n' for name in CREMA_CLIPS)
    return files | {
        "tabulatedVotes.csv": "\n".join(votes),
        "crema_d.txt": listing,
        "VideoDemographics.csv": '"ActorID","Age","Sex"\n' + actors,
    }


def librispeech():
    """Thirty readers, of whom the first twelve are women."""
    people = [f"{n:<5}| {'F' if n < 17 else 'M'} | test-clean | 8.0 | A|B" for n in range(5, 35)]
    members = {"LibriSpeech/SPEAKERS.TXT": "\n".join([";ID |SEX| SUBSET", *people]).encode()}
    short, fit = tone(0.1, kind="FLAC"), tone(2, kind="FLAC")
    for reader in range(5, 35):
        stem = f"LibriSpeech/test-clean/{reader}/1/{reader}-1"
        clips = [short, *[fit] * (10 if reader == 5 else 1)]
        members |= {f"{stem}-{n:04}.flac": clip for n, clip in enumerate(clips)}
        lines = [f"{reader}-1-{n:04} LINE {n}\n" for n in range(len(clips))]
        members[f"{stem}.trans.txt"] = "".join(lines).encode()
    return {"test-clean.tar.gz": tarred(members)}


def surroundings():
    names = ("doing_the_dishes", "running_tap", "exercise_bike", "pink_noise", "white_noise")
    backgrounds = dict.fromkeys((f"./_background_noise_/{n}.wav" for n in names), tone(70, 4000))
    room, response = io.BytesIO(), np.zeros((1, 4800))
    response[0, [960, 2400]] = 0.02, 0.005
    savemat(room, {"h_air": response, "air_info": {"fs": 48000}})
    rooms = dict.fromkeys(ROOMS.values(), room.getvalue()) | {"AIR_1_4/license.txt": "Terms"}
    return {
        "speech_commands_v0.02.tar.gz": tarred(backgrounds | {"./yes/a.wav": tone()}),
        "air_database_release_1_4.zip": zipped(rooms),
    }


def children():
    tables = {
        "text": "01\tWE CALL IT BEAR\n02\tGOOD DAY\n",
        "utt2spk": "01 0001\n02 0036\n",
        "spk2age": "0001\t6\n0036\t21\n",
        "wav.scp": "01\tWAVE/SPEAKER0001/01.WAV\n02\tWAVE/SPEAKER0036/02.WAV\n",
    }
    members = {f"speechocean762/train/{name}": text.encode() for name, text in tables.items()}
    members["speechocean762/WAVE/SPEAKER0001/01.WAV"] = tone()
    return {"speechocean762.tar.gz": tarred(members)}


def acted():
    ravdess = ("Actor_01/03-01-05-02-01-01-01.wav", "Actor_02/03-01-02-01-01-01-02.wav")
    emodb = ("emodb/wav/03a01Fa.wav", "emodb/wav/08b10Ac.wav", "__MACOSX/._03a01Fa.wav")
    return {
        "Audio_Speech_Actors_01-24.zip": zipped(dict.fromkeys(ravdess, tone(rate=48000))),
        "emodb.zip": zipped(dict.fromkeys(emodb, tone())),
    }
