"""Rating sheets, from writing to scoring. Every answer here is made up by a rule."""

import csv
import io
import json
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.training.causes.ratings import score_sheets
from dialogue_server.training.causes.sheets import ASPECTS, write_sheets
from model_kit.errors import SetupError

SCORES = {"warm": "543", "cool": "343", "cold": "125"}


def study(folder, size=12):
    """`near` says what `full` does in every third conversation."""
    replies = {
        "full": ["warm"] * size,
        "near": ["cool" if n % 3 else "warm " for n in range(size)],
        "bare": ["cold"] * size,
    }
    write_sheets([f'Café {n}; so, "hi"\nIt shut.' for n in range(size)], replies, folder)
    return folder


@pytest.fixture
def folder(tmp_path):
    return study(tmp_path / "study")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def rated(folder):
    header, *rows = rows_of(folder / "ratings.csv")
    return [header] + [[*row[:3], *SCORES[row[2][2:]]] for row in rows]


def chosen(folder, liked="> warm"):
    header, *rows = rows_of(folder / "ab.csv")
    choices = ["tie" if "> cool" in row else "AB"[row[3] == liked] for row in rows]
    return [header] + [[*row[:4], choice] for row, choice in zip(rows, choices, strict=True)]


def saved(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def score(folder, *contents):
    paths = [folder.parent / f"rater{n}.csv" for n in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return score_sheets(folder / "key.json", paths)


def values(figures):
    return [f["value"] if isinstance(f, dict) else f for f in figures.values()]


def edited(rows, row, column, value):
    rows[row - 1][column] = value
    return saved(rows)


def workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


def test_figures_match_a_worked_example(folder):
    result = json.loads(json.dumps(score(folder, saved(rated(folder)), saved(chosen(folder)))))
    assert values(result["means"]["full"]) == [5, 4, 3]
    assert values(result["means"]["near"]) == [3.6667, 4, 3]
    assert values(result["change_from_first"]["bare"]) == [-4, -2, 2]
    change = result["change_from_first"]["near"]["empathy"]
    assert change["interval"] == pytest.approx([-11 / 6, -5 / 6], abs=0.17)
    assert values(result["first_against"]["bare"]) == [1, 0, 0, 0]
    assert values(result["first_against"]["near"]) == [0, 0, 1, 4]
    assert values(result["returned"]["ratings"]) == [1, 96, 0, 0]


def test_a_conversation_weighs_the_same_however_many_judged_it(folder):
    header, *rows = rated(folder)
    harsh = [header, next([*row[:3], "1", "", ""] for row in rows if row[2] == "> warm")]
    header, *rows = chosen(folder, liked="> cold")
    contrary = [header, next(row for row in rows if "> cold" in row)]
    result = score(folder, *map(saved, [rated(folder), harsh, chosen(folder), contrary]))
    assert values(result["means"]["full"]) == [round((11 * 5 + 3) / 12, 4), 4, 3]
    assert values(result["first_against"]["bare"]) == [0.9583, 0.0417, 0, 0]
    assert values(result["returned"]["ratings"]) == [2, 97, 2, 0]


def test_differences_use_only_conversations_rated_for_both(folder):
    rows = rated(folder)
    next(row for row in rows if row[2] == "> warm")[3] = ""
    change = score(folder, saved(rows))["change_from_first"]["bare"]
    assert change["empathy"] == {"value": -4, "interval": [-4, -4], "conversations": 11}


def test_untouched_sheets_give_no_figure(folder):
    result = score_sheets(folder / "key.json", sorted(folder.glob("*.csv")))
    assert values(result["means"]["full"]) == [None] * 3
    assert values(result["first_against"]["near"]) == [None, None, None, 4]
    assert values(result["returned"]["ab"]) == [1, 0, 20, 20]


def test_sheets_are_drawn_shuffled_and_blind(tmp_path):
    study(tmp_path, size=300)
    ratings, pairs = rows_of(tmp_path / "ratings.csv")[1:], rows_of(tmp_path / "ab.csv")[1:]
    assert len({row[1] for row in ratings}) == 120
    assert max(int(row[1].split()[2][:-1]) for row in ratings) > 250
    assert not re.search("full|near|bare", str(ratings + pairs))
    assert all(re.fullmatch("[^aeiou0-9]{8}", row[0]) for row in ratings + pairs)
    assert sum(row[2] == "> cold" for row in pairs) == 60
    for rows in (ratings, pairs, sorted(ratings), sorted(pairs)):
        for part in (rows[:60], rows[-60:], rows[::2], rows[::3]):
            assert len({row[2] for row in part}) == 3
        assert len({row[1] for row in rows[:30]}) > 20


def test_rivals_that_agree_share_a_row(tmp_path):
    write_sheets(["Hi"], {"x": ["warm"], "y": ["cold"], "z": ["cold"]}, folder := tmp_path / "s")
    assert (len(rated(folder)), len(chosen(folder))) == (3, 2)
    against = score(folder, saved(chosen(folder)))["first_against"]
    assert values(against["y"]) == values(against["z"]) == [1, 0, 0, 0]


@given(text=st.text('=+-@;"\t\r\n\0 1a'))
def test_no_text_starts_a_formula_whatever_splits_the_cells(tmp_path_factory, text):
    write_sheets([text], {"x": [text], "y": ["1/2"]}, folder := tmp_path_factory.mktemp("s"))
    for sheet in folder.glob("*.csv"):
        assert all(re.match(">", cell) for cell in rows_of(sheet)[1][1:3])
        assert not re.search(r'[;\t\r\n]"*[=+@-]|\0', sheet.read_text("utf-8"))


@pytest.mark.parametrize("name", ["ratings.csv", "ab.csv", "key.json"])
def test_only_the_same_study_may_be_written_again(folder, name):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path in before:
        if path.name != name:
            path.unlink()
    with pytest.raises(SetupError, match=name):
        study(folder, size=13)
    assert list(folder.iterdir()) == [folder / name]
    assert {path: path.read_bytes() for path in study(folder).iterdir()} == before


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: saved(rows, "utf-8-sig", lineterminator="\r\n", quoting=csv.QUOTE_ALL),
        lambda rows: b"sep=;\r\n" + saved(rows, "cp1252", delimiter=";"),
        lambda rows: saved(
            [["My sheet"], [], rows[0], *sorted(rows[1:]), [""] * 6], delimiter="\t"
        ),
        lambda rows: saved([["note", *row[::-1], ""] for row in rows]),
        lambda rows: saved([[f" {cell.swapcase()}\xa0" for cell in row] for row in rows]),
        lambda rows: saved([[re.sub(r"^(\d)$", r"\1,0", cell) for cell in row] for row in rows]),
        lambda rows: saved([[re.sub(r"^(\d)$", r"\1.00", cell) for cell in row] for row in rows]),
    ],
)
def test_the_way_of_saving_changes_nothing(folder, save):
    sheets = rated(folder), chosen(folder)
    assert score(folder, *map(save, sheets)) == score(folder, *map(saved, sheets))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: edited(rows, 3, 3, "7"), "row 3: empathy is '7'"),
        (lambda rows: edited(rows, 4, 5, "3,5"), "row 4: fluency is '3,5'"),
        (lambda rows: edited(rows, 2, 0, "zzz"), "row 2: .* id 'zzz'"),
        (lambda rows: edited(rows, 2, 0, ""), "row 2: the id is missing"),
        (lambda rows: edited(rows, 5, 0, rows[1][0]), "row 5: repeats the id of row 2"),
        (lambda rows: edited(rows, 1, 4, "fit"), "row 1: 0 columns are headed 'relevance'"),
        (lambda rows: saved([row + row[3:] for row in rows]), "row 1: 2 columns .* 'empathy'"),
        (lambda rows: saved([[*rows[0], "choice"]]), "row 1: has both"),
        (lambda rows: saved([rows[0], [*rows[1], "5"]]), "row 2: has more cells"),
        (lambda rows: saved(rows[:3])[:-20], "row 3: broken quoting"),
        (lambda rows: saved(rows[1:]), f"no row has the headings .*{ASPECTS[0]}"),
        (lambda rows: saved(rows, "utf-16"), "UTF-16"),
        (lambda rows: workbook(), "xlsx"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_row_and_cause(folder, spoil, message):
    with pytest.raises(SetupError, match=f"rater0.csv.*{message}"):
        score(folder, spoil(rated(folder)))


def test_a_choice_of_both_is_refused(folder):
    with pytest.raises(SetupError, match="row 2: choice is 'ab': write A, B or tie"):
        score(folder, edited(chosen(folder), 2, 4, "AB"))


def test_a_sheet_counts_once_even_if_saved_again(folder):
    for copies in (
        [saved(chosen(folder))] * 2,
        [saved(rated(folder), delimiter=mark) for mark in ",;"],
    ):
        with pytest.raises(SetupError, match=r"rater1\.csv is the same sheet as .*rater0\.csv"):
            score(folder, *copies)


def test_wrong_paths_are_named(folder):
    other = study(folder.parent / "other", size=13)
    for key, sheet, message in [
        (other / "key.json", "ab.csv", "ab.csv, row 2: the key has no ab id"),
        (folder / "ab.csv", "ab.csv", "ab.csv: Not a key"),
        (folder / "lost.json", "ab.csv", "lost.json: No such file"),
        (folder / "key.json", "lost.csv", "lost.csv: No such file"),
    ]:
        with pytest.raises(SetupError, match=message):
            score_sheets(key, [folder / sheet])
