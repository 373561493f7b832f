"""What the import makes of ConceptNet's assertions. test_fetch.py covers the command."""

import gzip
import json
from itertools import product

import pytest

from dialogue_server.causality.knowledge import RELATIONS, Knowledge
from dialogue_server.training.fetching.conceptnet import import_conceptnet
from model_kit.errors import SetupError


def official(rows):
    lines = []
    for relation, head, tail, weight in rows:
        ends = [t if t[0] == "/" else f"/c/en/{t.replace(' ', '_')}/n/wn" for t in (head, tail)]
        details = json.dumps({"surfaceText": '"weight": none', "weight": weight})
        lines.append("\t".join(["/a/[]", f"/r/{relation}", *ends, details]))
    return gzip.compress("\n".join(lines).encode())


def extract(rows):
    lines = ["\t".join(map(str, row)) for row in [("relation", "head", "tail", "weight"), *rows]]
    return gzip.compress("\r\n".join([*lines, "", ""]).encode())


@pytest.fixture(params=[official, extract])
def imported(request, tmp_path):
    def run(*rows):
        (tmp_path / "source.gz").write_bytes(request.param(rows))
        import_conceptnet(tmp_path / "source.gz", tmp_path / "index")
        knowledge = Knowledge(tmp_path / "index")
        return lambda word: [
            f"{RELATIONS[e.relation]} {e.tail}" for e in knowledge.neighbours(word)
        ]

    return run


def test_relations_are_merged_reversed_and_ranked_by_weight(imported):
    edges = imported(
        ("CausesDesire", "being lonely", "cry", 1),
        ("Causes", "loss", "cry", 4),
        ("HasA", "a dog", "tail", 1),
        ("Synonym", "sad", "unhappy", 1),
    )
    assert edges("cry") == ["CausedBy loss", "CausedBy lonely"]
    assert edges("lonely") == ["Causes cry"]
    assert (edges("dog"), edges("tail")) == (["HasPart tail"], ["PartOf dog"])
    assert edges("unhappy") == ["SimilarTo sad"]


def test_other_languages_phrases_negations_and_blocked_words_are_left_out(imported):
    edges = imported(
        ("RelatedTo", "lonely", "alone", 1),
        ("Synonym", "lonely", "/c/fr/seul", 9),
        ("Synonym", "/c/de/einsam", "lonely", 9),
        ("Causes", "lonely", "not sleep", 9),
        ("NotDesires", "lonely", "silence", 9),
        ("RelatedTo", "lonely", "happy", -1),
        ("CausesDesire", "lonely", "masturbate", 9),
    )
    assert edges("lonely") == ["RelatedTo alone"]


def test_an_uncommon_word_goes_if_it_is_labelled_offensive_or_tied_to_blocked_words(imported):
    edges = imported(
        *(("RelatedTo", "farm", word, 1) for word in ("cow", "zorb", "quib", "byre")),
        *(("HasContext", word, "ethnic slur", 1) for word in ("cow", "zorb")),
        *(("Synonym", word, "bitch", 1) for word in ("cow", "quib")),
    )
    assert edges("farm") == ["RelatedTo cow", "RelatedTo byre"]
    assert edges("zorb") == edges("quib") == []


def test_rare_words_do_not_crowd_out_common_ones(imported):
    junk = [("IsA", "".join(w), "dog", 2) for w in product("zvw", "aeiou", "lmnr", "o")]
    edges = imported(*junk, ("RelatedTo", "dog", "friend", 1))("dog")
    assert (len(edges), edges[0]) == (32, "RelatedTo friend")


def test_an_inflected_word_has_the_edges_of_its_base(imported):
    edges = imported(
        *(("FormOf", word, "die", 1) for word in ("died", "dies")),
        ("Causes", "die", "grief", 1),
        ("RelatedTo", "died", "past", 1),
    )
    assert set(edges("died")) == {"Causes grief", "RelatedTo past"}
    assert edges("dies") == edges("die") == ["Causes grief"]


GOOD = ("IsA", "dog", "pet", 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "Not a gzipped file"),
        (official([GOOD] * 50)[:-20], "ended before"),
        (gzip.compress(b"\xff\xfe"), "can't decode"),
        (gzip.compress(b"a,b,c\n"), "Line 1 of"),
        (extract([GOOD, ("IsA", "cat", "pet")]), "Line 3 of"),
        (extract([("IsA", "cat", "pet", "nan")]), "Line 2 of"),
        (extract([]), "no edge"),
        (b"", "no edge"),
    ],
    ids=["html", "cut short", "not UTF-8", "commas", "short row", "nan", "header", "empty"],
)
def test_a_bad_source_is_named_and_the_old_index_stays(tmp_path, content, cause):
    (tmp_path / "source.gz").write_bytes(content)
    (tmp_path / "index").write_text("old")
    with pytest.raises(SetupError, match=cause):
        import_conceptnet(tmp_path / "source.gz", tmp_path / "index")
    assert (tmp_path / "index").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
