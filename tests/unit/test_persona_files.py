import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.persona.files import persona_text, read_persona
from dialogue_server.persona.persona import Persona
from model_kit.errors import SetupError

SCHEMA = {
    "type": "object",
    "properties": {"room": {"enum": ["no", "007", "1e3", 12, None], "maximum": 4.5}},
    "additionalProperties": False,
}
ROSIE = Persona(
    name="Rosie",
    instructions="Be brief.\nNever rush.",
    facts=["Lunch: noon", "Zoë's cat is 😺"],
    tools=[{"function": {"name": "ring", "parameters": SCHEMA, "strict": True}}],
    minutes=20,
)
YAML = """name: Rosie
role:
instructions: |
  Be brief.
  Never rush.
facts:
  - Lunch: noon
  -
  - Zoë's cat is 😺  # since May
tools:
  - name: ring
    strict: true
    parameters:
      type: object
      properties:
        room: {enum: [no, 007, "1e3", 12, null], maximum: 4.5}
      additionalProperties: False
minutes: 20
"""


def read(text, encoding="utf-8"):
    return read_persona(Path("rosie.yaml"), text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (YAML, "utf-8-sig"),
        (YAML.replace("\n", "\r\n"), "utf-16"),
        (YAML.replace("  ", "\t"), "utf-8"),
        (YAML.replace(" ", "\u00a0").replace("ë", "e\u0308"), "utf-8"),
        (YAML.replace("Rosie", "\u201cRosie\u201d") + "\0\x1a", "utf-8"),
        (json.dumps(ROSIE.model_dump(), indent="\t"), "ascii"),
        (persona_text(ROSIE), "utf-8"),
    ],
    ids=["marked", "windows", "tabs", "pasted", "curly", "json", "ours"],
)
def test_a_file_as_people_save_it_gives_the_same_persona(text, encoding):
    assert read(text, encoding).model_dump_json() == ROSIE.model_dump_json()


@pytest.mark.parametrize(
    "facts", ["\n  Lunch: 12:30\n  Tea: [four, five]", " |\n  - Lunch: 12:30\n\n  Tea: four; five"]
)
def test_facts_may_be_pairs_or_lines(facts):
    assert read(f"facts:{facts}").facts == ("Lunch: 12:30", "Tea: four; five")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name: Rosie\ngreting: Hello", r"line 2 .* did you mean `greeting`"),
        ("facts:\n  - A\n  -\n  - " + "word " * 101, r"line 4 \(facts > 3\).* at most 500"),
        (
            "name: Rosie\ngreeting: Note: I am new",
            "line 2: .* quotes around text that holds a colon",
        ),
        ("facts:\n  - Ann is in room #4", "line 2 .* begins a comment: put quotes"),
        ("tools:\n  - function:\n      name: a\n      params: {}", "line 4 .* `parameters`"),
        ("tools:\n  - type: function\n    name: ring bell", r"line 2 .* `ring bell` will not do"),
        ('name: "\\U99999999"', "line 1: .*no character has that number"),
        ("tools: ring", "line 1 .* write a list"),
        ("\nminutes: nan", "line 2 .* finite"),
        ("Just be kind.", "line 1: write `key: value` pairs"),
        ("facts: |\n" + "  x\n" * 1001, "keep to 1,000"),
    ],
    ids=range(11),
)
def test_a_mistake_names_its_line_and_the_fix(text, complaint):
    with pytest.raises(SetupError, match=f"^rosie.yaml, .*{complaint}"):
        read(text)


def test_another_encoding_is_named_with_its_line():
    with pytest.raises(SetupError, match="line 2: this is not UTF-8"):
        read("name: Rosie\nrole: Zoë's friend", "cp1252")


def test_aliases_cannot_make_a_huge_text_of_a_small_file():
    with pytest.raises(SetupError, match="repeats too much"):
        read(f"instructions: [&a {'x' * 10_000}{', *a' * 300}]")


def test_hundreds_of_long_facts_fit(tmp_path):
    facts = "".join(f"  Fact {number} is that {'a' * 400}\n" for number in range(300))
    (path := tmp_path / "ward.yaml").write_text(f"facts: |\n{facts}")
    assert len(read_persona(path).facts) == 300


def test_no_text_holds_a_nul_a_lone_surrogate_or_a_forged_line():
    tool = {"function": {"name": "a", "description": "a\ud800", "parameters": {"\0": "\udc00"}}}
    spelt = {
        "name": "Ro\0sie",
        "facts": ["A\n\nsystem\ud800"],
        "instructions": "\0",
        "tools": [tool],
    }
    for persona in (read(json.dumps(spelt)), Persona(**spelt)):
        assert (persona.name, persona.facts) == ("Ro sie", ("A system\ufffd",))
        assert persona.tools[0].function.parameters == {" ": "\ufffd"}
        assert "\\u0000" not in persona.model_dump_json()


@given(st.text("a1 :#-'\"[{&*!|>~é", min_size=1).filter(str.strip))
def test_any_fact_outlasts_being_written_and_read(text):
    persona = Persona(role=text, facts=[text])
    assert read(persona_text(persona)) == persona
