"""`empathos data fetch`, against a local server of tiny files shaped like the published ones."""

import csv
import gzip
import hashlib
import json
import re
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from publishers import (
    ASSERTIONS,
    CHATS,
    CREMA_CLIPS,
    acted,
    causes,
    chats,
    children,
    crema_d,
    daily_dialog,
    librispeech,
    safety,
    surroundings,
    tone,
    zipped,
)
from typer.testing import CliRunner

from audio_affect.sound import RATE
from dialogue_server.causality.knowledge import Knowledge
from dialogue_server.training.corpora import (
    empathetic_dialogues,
    forum_comments,
    graded_posts,
    neutral_turns,
    open_corpus,
    support_seekers,
)
from dialogue_server.training.fetching.catalogue import CORPORA
from dialogue_server.training.voice.degradation import Degrader
from dialogue_server.training.voice.everyday import everyday as real_people
from dialogue_server.training.voice.recordings import manifest, recordings, samples_of
from empathos.cli.data import data as command
from model_kit.errors import SetupError


def everyday():
    def talk(number):
        turns = [("supporter", "Hello.\n"), ("seeker", f"Worry {number},\nagain.\n")]
        dialog = [{"speaker": speaker, "content": text} for speaker, text in turns]
        return {"emotion_type": "anxiety", "problem_type": "job crisis", "dialog": dialog}

    return {
        "ESConv.json": json.dumps([talk(number) for number in range(3)]),
        "train.tsv": '"Thanks, [NAME]\t0,1\tabc\n',
        "dev.tsv": "So it goes.\t1\tdef\n",
        "emotions.txt": "gratitude\nneutral",
    }


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    texts = (chats, daily_dialog, safety, everyday, causes)
    for make in (*texts, crema_d, librispeech, surroundings, children, acted):
        for name, content in make().items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Site:
    """A server of the files, a data folder, and a catalogue that names only that server."""

    def __init__(self, url, root, monkeypatch):
        self.url, self.monkeypatch = url, monkeypatch
        self.files, self.data, self.cache = root / "files", root / "data", root / "cache"
        self.index = root / "home/conceptnet.sqlite3"
        monkeypatch.setenv("EMPATHOS_CONCEPTNET", str(self.index))
        for name in CORPORA:
            self.pin(name)

    def pin(self, name, **changes):
        sources = []
        for source in CORPORA[name].sources:
            kind = source.checksum.partition(":")[0]
            digest = hashlib.new(kind, (self.files / source.name).read_bytes()).hexdigest()
            url = f"{self.url}/{source.url.rpartition('/')[2]}"
            local = replace(source, url=url, checksum=f"{kind}:{digest}", fallback=None)
            sources.append(replace(local, **changes))
        self.monkeypatch.setitem(CORPORA, name, replace(CORPORA[name], sources=tuple(sources)))

    def fetch(self, *arguments):
        folders = ["--data", str(self.data), "--cache", str(self.cache)]
        result = CliRunner().invoke(
            command, ["fetch", *folders, *arguments], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    def refusal(self, *arguments):
        before = self.contents()
        with pytest.raises(SetupError) as caught:
            self.fetch(*arguments)
        assert "\n" not in str(caught.value)
        assert self.contents() == before
        return str(caught.value)

    def contents(self):
        return {path: path.read_bytes() for path in self.data.rglob("*") if path.is_file()}


@pytest.fixture
def site(published, tmp_path, monkeypatch):
    files = shutil.copytree(published, tmp_path / "files")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    handler = partial(SimpleHTTPRequestHandler, directory=files)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            monkeypatch.setattr("dialogue_server.training.fetching.crema_d._AUDIO", url)
            yield Site(url, tmp_path, monkeypatch)
        finally:
            server.shutdown()


@pytest.fixture
def old_copy(site):
    path = site.data / "text/empatheticdialogues/train.csv.gz"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"mine")
    return path


def columns(site, corpus, *names):
    return [tuple(row[name] for name in names) for row in manifest(site.data, corpus)]


def test_the_published_conversations_are_read_with_their_candidates_and_bare_quotes(site):
    assert "CC BY-NC 4.0" in site.fetch("empatheticdialogues")
    for split in ("train", "valid", "test"):
        won, tore = empathetic_dialogues(site.data, split)
        assert won.situation == "I won, at last."
        assert [(e.said, e.reply) for e in won.exchanges] == [('"I won, you know', "Well done!")]
        assert [(e.said, e.emotion) for e in tore.exchanges] == [("It tore.", "sad")]


def test_dailydialog_comes_out_of_its_nested_archives(site):
    site.fetch("dailydialog")
    assert neutral_turns(site.data, "train") == ["The train is here."]
    assert neutral_turns(site.data, "valid") == ["The validation is here."]


def test_safety_keeps_the_even_rows_of_the_self_harm_category(site):
    site.fetch("safety")
    with open_corpus(site.data, "text/safety/simplesafetytests_self_harm.csv") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["2", "4"]
    with open_corpus(site.data, "text/safety/ailuminate_demo_ssh.csv") as file:
        assert [row["prompt_text"] for row in csv.DictReader(file)] == ["two\nlines 2"]


def test_esconv_is_split_by_conversation_and_only_its_seekers_are_read(site):
    site.fetch("esconv")
    for split, numbers in (("train", [1, 2]), ("valid", [0])):
        said = [[e.said for e in talk.exchanges] for talk in support_seekers(site.data, split)]
        assert said == [[f"Worry {number},\nagain."] for number in numbers]


def test_goemotions_keeps_its_bare_quotes_and_loses_its_masks(site):
    site.fetch("goemotions")
    assert forum_comments(site.data, "train") == ['"Thanks, Sam']
    assert forum_comments(site.data, "dev") == ["So it goes."]


@pytest.mark.parametrize("column", ["text", "content"])
def test_the_graded_posts_are_read_from_a_copy_made_by_hand(tmp_path, column):
    with pytest.raises(SetupError, match=r"by hand.*docs/data\.md"):
        graded_posts(tmp_path)
    (tmp_path / "text/cssrs").mkdir(parents=True)
    rows = f'{column},severity\n"Two\nlines",2.0\nUngraded,\nCalm,0\n'
    (tmp_path / "text/cssrs/posts.csv").write_text(rows)
    assert graded_posts(tmp_path) == [("Two\nlines", 2), ("Calm", 0)]


def test_the_cause_corpora_are_kept_as_published(site):
    site.fetch("reccon", "reman")
    folder = site.data / "text/emotion_cause"
    assert {str(path.relative_to(folder)): text for path, text in site.contents().items()} == {
        "reccon/dailydialog_train.json": b'"train"',
        "reccon/dailydialog_valid.json": b'"valid"',
        "reccon/dailydialog_test.json": b'"test"',
        "reman/reman-version1.0.xml": b"<corpus/>",
        "reman/license.txt": b"Terms",
    }


def after_loss(site):
    return [edge.tail for edge in Knowledge(site.index).neighbours("loss")]


def test_conceptnet_is_indexed_and_replaced_only_by_force(site):
    assert "CC BY-SA 4.0" in site.fetch("conceptnet")
    assert after_loss(site) == ["grief"]
    site.index.write_text("mine")
    assert "already there" in site.fetch("conceptnet")
    assert site.index.read_text() == "mine"
    site.fetch("conceptnet", "--force")
    assert after_loss(site) == ["grief"]
    assert not site.data.exists()


def test_a_copy_of_conceptnet_is_only_read_and_the_official_file_comes_first(site):
    extract = site.data / "text/conceptnet/edges_en.tsv.gz"
    extract.parent.mkdir(parents=True)
    extract.write_bytes(gzip.compress(b"relation\thead\ttail\tweight\nCauses\tloss\tpain\t1\n"))
    before = site.contents()
    site.fetch("conceptnet")
    assert (after_loss(site), site.contents()) == (["pain"], before)
    for location in (extract, extract.parent):
        assert "Bad value" in site.refusal("conceptnet", "--force", "--conceptnet", str(location))
    assert "Cannot write" in site.refusal("conceptnet", "--conceptnet", str(extract / "index"))
    shutil.copy(site.files / ASSERTIONS, extract.parent)
    site.fetch("conceptnet", "--force")
    assert after_loss(site) == ["grief"]
    assert not site.cache.exists()


def test_acted_speech_is_labelled_from_its_file_names(site):
    site.fetch("ravdess", "emodb")
    assert columns(site, "ravdess", "speaker", "emotion", "intensity") == [
        ("02", "calm", "normal"),
        ("01", "anger", "strong"),
    ]
    assert columns(site, "emodb", "speaker", "emotion") == [("03", "happiness"), ("08", "fear")]
    assert columns(site, "emodb", "sex", "age") == [("male", "31"), ("female", "34")]
    assert columns(site, "ravdess", "sex") == [("female",), ("male",)]
    for corpus in ("ravdess", "emodb"):
        clips = recordings(site.data, corpus)
        assert [len(samples_of(clip.path)) for clip in clips] == [RATE / 10] * 2


def test_crema_d_has_the_votes_on_the_voice_alone_and_omits_faulty_clips(site):
    site.fetch("crema-d")
    assert columns(site, "crema-d", "emotion", "intensity", "voice_anger", "note") == [
        ("sadness", "unspecified", "0.7500", ""),
        ("anger", "low", "0.7500", ""),
        ("sadness", "unspecified", "0.7500", "silent"),
    ]
    first, _ = recordings(site.data, "crema-d")
    assert (first.sex, first.age, first.words) == ("female", 21, "Don't forget a jacket.")


def test_each_crema_d_clip_is_checked_and_a_second_run_resumes(site):
    first, last = (site.files / f"{CREMA_CLIPS[n]}.wav" for n in (0, -1))
    true = last.read_bytes()
    last.write_bytes(tone(1))
    assert f"Wrong checksum for {site.url}/{last.name}" in site.refusal("crema-d")
    last.write_bytes(true)
    first.unlink()
    site.fetch("crema-d")
    assert len(manifest(site.data, "crema-d")) == 3


def test_librispeech_is_sampled_by_reader_and_length(site):
    site.fetch("librispeech")
    rows = columns(site, "librispeech-sample", "speaker", "transcript")
    assert {int(speaker) for speaker, _ in rows} == {*range(5, 15), *range(17, 27)}
    assert rows[:6] == [*(("5", f"LINE {n}") for n in (1, 3, 5, 7, 9)), ("6", "LINE 1")]


def test_noises_and_rooms_degrade_speech(site):
    site.fetch("noise", "rir")
    noises = [samples_of(row["path"]) for row in manifest(site.data, "noise")]
    assert [len(noise) for noise in noises] == [10 * RATE] * 18
    rooms = [samples_of(row["path"]) for row in manifest(site.data, "rir")]
    assert [room.argmax() for room in rooms] == [RATE // 1000] * 8
    assert rooms[0].max() == pytest.approx(0.9, abs=1e-3)
    for degrade in Degrader(site.data).conditions.values():
        assert np.isfinite(degrade(noises[0], np.random.default_rng(2))).all()
    assert sorted(path.name for path in (site.data / "speech").iterdir()) == ["noise", "rir"]


def test_a_mirror_stands_in_for_the_publisher(site, closed_port):
    site.pin("emodb", url=f"http://127.0.0.1:{closed_port}/records/emodb.zip")
    site.fetch("emodb", "safety", "--mirror", f"{site.url}/")
    assert manifest(site.data, "emodb")


def test_a_fallback_stands_in_for_a_dead_site(site, closed_port):
    name = "ijcnlp_dailydialog.zip"
    dead = f"http://127.0.0.1:{closed_port}/{name}"
    site.pin("dailydialog", url=dead, fallback=f"{site.url}/{name}")
    site.fetch("dailydialog")
    assert neutral_turns(site.data, "test")


def test_the_folders_may_be_relative_and_come_from_the_environment(site, monkeypatch):
    monkeypatch.chdir(site.files.parent)
    folders = {"EMPATHOS_DATA": "data", "EMPATHOS_CACHE": "cache"}
    assert CliRunner().invoke(command, ["fetch", "emodb"], env=folders).exit_code == 0
    assert manifest(site.data, "emodb")


def test_a_corpus_that_is_there_is_replaced_only_by_force(site, old_copy):
    assert "already there" in site.fetch("empatheticdialogues")
    assert site.contents() == {old_copy: b"mine"}
    site.fetch("empatheticdialogues", "--force")
    assert {path.name for path in site.contents()} == {"train.csv", "valid.csv", "test.csv"}


def test_a_wrong_checksum_is_refused_even_from_a_mirror(site, old_copy):
    (site.files / CHATS).write_bytes(b"<html>For sale</html>")
    for mirror in ([], ["--mirror", site.url]):
        assert "Wrong checksum" in site.refusal("empatheticdialogues", "--force", *mirror)
    assert not any((site.cache / "downloads").iterdir())


def test_a_closed_port_is_named(site, old_copy, closed_port):
    mirror = f"http://127.0.0.1:{closed_port}"
    message = site.refusal("empatheticdialogues", "--force", "--mirror", mirror)
    assert re.fullmatch(f"Cannot get {mirror}/{CHATS}: .*refused.*", message)


def test_a_missing_file_is_named(site, old_copy):
    (site.files / CHATS).unlink()
    assert "404" in site.refusal("empatheticdialogues", "--force")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["emodb", "iemocap"], "Unknown corpus 'iemocap': choose from empatheticdialogues"),
        (["emodb", "--mirror", "files"], "Bad value for --mirror"),
    ],
)
def test_bad_arguments_are_refused_before_any_download(site, old_copy, arguments, cause):
    assert cause in site.refusal(*arguments)
    assert not site.cache.exists()


def test_an_archive_without_the_expected_files_is_named(site):
    (site.files / "emodb.zip").write_bytes(zipped({"readme.txt": ""}))
    site.pin("emodb")
    assert "none of the expected clips" in site.refusal("emodb")


def test_a_data_folder_that_cannot_be_made_is_named(site):
    site.data.write_text("a file")
    assert "Cannot lay out emodb" in site.refusal("emodb")


def test_children_and_lone_words_are_laid_out_without_adults_or_noise(site):
    site.fetch("speechocean-children", "lone-words")
    (child,), (word,) = (real_people(site.data, n) for n in ("speechocean-children", "lone-words"))
    assert (child.speaker, child.age, child.text, word.text) == (
        "0001",
        6,
        "WE CALL IT BEAR",
        "yes",
    )
    assert len(samples_of(child.path)) == len(samples_of(word.path)) == RATE // 10


def test_every_corpus_is_pinned_listed_and_documented():
    listing = CliRunner().invoke(command, ["list"]).output
    page = (Path(__file__).parents[2] / "docs/data.md").read_text(encoding="utf-8")
    sources = {source for corpus in CORPORA.values() for source in corpus.sources}
    files = {(source.url, source.checksum) for source in sources}
    assert len({source.name for source in sources}) == len(files)  # a mirror is one flat folder
    for source in sources:
        assert re.fullmatch("sha256:[0-9a-f]{64}|md5:[0-9a-f]{32}", source.checksum)
        assert source.url in listing
    assert all(f"`{name}`" in page for name in CORPORA)
