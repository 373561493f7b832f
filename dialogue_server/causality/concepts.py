"""Which words can be concepts: those that carry meaning, and that a child may hear."""

import re
import unicodedata
from pathlib import Path


def word_list(path: Path) -> list[str]:
    return re.sub("#.*", "", path.read_text(encoding="utf-8")).split()


def _inflections(word: str) -> set[str]:
    """The regular ones, and a few non-words that do no harm."""
    if word.endswith("e"):
        return {word, f"{word}s", f"{word}d", f"{word[:-1]}ing"}
    if re.search("[^aeiou]y$", word):
        return {word, f"{word}ing", *(f"{word[:-1]}i{end}" for end in ("es", "ed", "er", "est"))}
    # Doubled only, or "spic" would block "spiced".
    stem = word + word[-1] if re.fullmatch("[^aeiou]*[aeiou][^aeiouwxy]", word) else word
    plural = f"{word}es" if re.search("([sxzo]|[cs]h)$", word) else f"{word}s"
    return {word, f"{word}s", plural, f"{stem}ed", f"{stem}ing"}


_LIGHT = frozenset(word_list(Path(__file__).with_name("function_words.txt")))
_GROUPS = frozenset(word_list(Path(__file__).with_name("group_words.txt")))
# Accents and vowel signs that are characters of their own, which \w does not match.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
_WITHOUT_MARKS = str.maketrans("", "", f"{_MARKS}'")
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc`\u00b4", "'''''")
_WORD = re.compile(rf"\w[\w{_MARKS}]*(?:'\w[\w{_MARKS}]*)*")
_CLITICS = frozenset(("s", "d", "m", "ll", "re", "ve"))
_DRAWLED = re.compile(r"(.)\1\1|^a?(ha)+h?$")  # "awww", "sooo", "hahah"

_BLOCKLIST = word_list(Path(__file__).with_name("blocklist.txt"))
_BLOCKED = frozenset(
    {form for entry in _BLOCKLIST if entry.isalpha() for form in _inflections(entry)}
    | {entry[1:] for entry in _BLOCKLIST if entry[0] == "="}
)
_PREFIXES = tuple(e[:-1] for e in _BLOCKLIST if e[0] != "*" and e[-1] == "*")
_ROOTS = re.compile("|".join(e.strip("*") for e in _BLOCKLIST if e[0] == "*"))
_INNOCENT = tuple(entry[1:] for entry in _BLOCKLIST if entry[0] == "!")
_ALSO_BEGINS = "|".join(entry[:-1] for entry in _BLOCKLIST if entry[-1] == "+")
_ALSO_ENDS = "|".join(entry[1:] for entry in _BLOCKLIST if entry[0] == "+")
_COMPOUND = re.compile(f"(?:{_ALSO_BEGINS})?(.+?)(?:(?:{_ALSO_ENDS})s?)?")


def content_words(text: str) -> list[str]:
    """The verbs, nouns, adjectives and adverbs: in lower case, in order and without repeats."""
    plain = unicodedata.normalize("NFC", text.lower()).translate(_APOSTROPHES).replace("_", " ")
    return list(dict.fromkeys(filter(_has_content, map(_bare, _WORD.findall(plain)))))


def is_function_word(word: str) -> bool:
    return word in _LIGHT


def is_decent(word: str) -> bool:
    """False for what the model-written blocklist names. Each part of a phrase must pass."""
    word = word.lower()
    if not (word.isascii() and word.isalpha()):
        unaccented = unicodedata.normalize("NFKD", word).translate(_WITHOUT_MARKS)
        parts = re.findall("[a-z]+", unaccented.lower())
        owners = re.findall("[a-z]+(?=['\u2019]s)", word)
        return not any(map(_is_blocked, filter(None, [*parts, *owners, "".join(parts)])))
    return not _is_blocked(word)


def is_concept(word: str) -> bool:
    return content_words(word) == [word] and is_decent(word)


def names_a_group(word: str) -> bool:
    return not _GROUPS.isdisjoint((word, word.removesuffix("s")))


def may_have_edges(word: str) -> bool:
    return is_concept(word) and not names_a_group(word)


def base_forms(word: str) -> list[str]:
    """What `word` may be without -s, -ed or -ing, the likeliest first."""
    if word.endswith(("ies", "ied")):
        forms = [f"{word[:-3]}y", word[:-1]]
    elif word.endswith("s") and not word.endswith("ss"):
        forms = [word[:-1], word[:-2]] if re.search("([sxzo]|[cs]h)es$", word) else [word[:-1]]
    elif word.endswith(("ed", "ing")):
        stem = word.removesuffix("ed") if word.endswith("ed") else word.removesuffix("ing")
        if re.search("(^|[^aeiou])[aeiou][^aeiouwxy]$", stem):  # "caring" is not from "car"
            forms = [f"{stem}e", stem]
        else:
            forms = [stem, stem[:-1] if stem[-1:] == stem[-2:-1] else f"{stem}e"]
    else:
        return []
    return [form for form in forms if len(form) > 2]


def stems_of(words: list[str]) -> frozenset[str]:
    """The words with their base forms, so that "dogs" meets "dog"."""
    return frozenset(form for word in words for form in (word, *base_forms(word)))


def _bare(word: str) -> str:
    """Without the endings of "dog's" and "mum'd've"."""
    parts = word.split("'")
    while len(parts) > 1 and parts[-1] in _CLITICS:
        parts.pop()
    return "'".join(parts)


def _has_content(word: str) -> bool:
    if len(word) < 2 or word in _LIGHT or word.endswith("n't") or _DRAWLED.search(word):
        return False
    return word.translate(_WITHOUT_MARKS).isalpha()


def _is_blocked(word: str) -> bool:
    if word in _BLOCKED:
        return True
    compound = _COMPOUND.fullmatch(word)
    if word.startswith(_PREFIXES) or _ROOTS.search(word) or (compound and compound[1] in _BLOCKED):
        return not word.startswith(_INNOCENT)
    return False
