"""Scenarios' results as JUnit XML, and as a picture."""

import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure

from robot_bridge.simulator.expectation import Entry
from robot_bridge.simulator.player import Result

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ROWS = ("Person", "Robot", "Gestures", "Eyes", "Events")
_INCHES_A_SECOND, _WIDEST_INCHES = 0.75, 60
_CHARACTERS_AN_INCH = 14
_MARKS = ("touch", "arrives", "leaves", "fault", "life", "violation")


def write_junit(results: list[Result], path: Path) -> None:
    suite = ElementTree.Element(
        "testsuite",
        name="empathos simulate",
        tests=str(len(results)),
        failures=str(sum(bool(result.misses) for result in results)),
        errors="0",
        time=f"{sum(result.seconds for result in results):.1f}",
    )
    for result in results:
        details = {"name": _xml(result.name), "time": f"{result.seconds:.1f}"}
        case = ElementTree.SubElement(suite, "testcase", details, classname="scenarios")
        if result.misses:
            failure = ElementTree.SubElement(case, "failure", message=_xml(result.misses[0]))
            failure.text = _xml("\n".join(result.misses))
        ElementTree.SubElement(case, "system-out").text = _xml("\n".join(result.log))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def draw_timeline(result: Result, path: Path) -> None:
    start = result.journal[0]["time"]
    entries = [entry | {"time": entry["time"] - start} for entry in result.journal]
    end = max(entry["time"] for entry in entries) + 0.5
    width = min(max(end * _INCHES_A_SECOND, 8), _WIDEST_INCHES)
    picture = Figure(figsize=(width + 1, 4.2), layout="constrained")
    axes = picture.add_subplot(xlim=(0, end), ylim=(len(_ROWS) - 0.4, -0.6), xlabel="Seconds")
    axes.set_yticks(range(len(_ROWS)), _ROWS)
    verdict = f"{len(result.misses)} missed" if result.misses else "passed"
    title = f"{result.name}: {verdict}. A dark edge marks what was cut short."
    axes.set_title(title, loc="left", parse_math=False, size=11)
    _Lanes(axes, entries, end, width / end).draw()
    picture.savefig(path, dpi=100)


class _Lanes:
    def __init__(self, axes: Axes, entries: list[Entry], end: float, scale: float) -> None:
        """`scale` is in inches a second."""
        self._axes, self._entries, self._end, self._scale = axes, entries, end, scale

    def draw(self) -> None:
        for person in self._of("person"):
            ending = {"time": person["time"] + person["seconds"]}
            self._bar("Person", person, ending, "#bcd9f5", person["words"] or "(sound)")
        first_sounds = {entry["task"]: entry for entry in self._of("sounding")}
        for say, said in zip(self._of("say"), self._of("said"), strict=False):
            self._bar("Robot", first_sounds.get(say["task"], say), said, "#ffd9a8", say["words"])
        endings = {entry["number"]: entry for entry in self._of("gesture_ended")}
        for gesture in self._of("gesture"):
            ending = endings.get(gesture["number"], {"time": self._end})
            self._bar("Gestures", gesture, ending, "#c9e8c4", gesture["name"].rpartition("/")[2])
        lights = self._of("leds")
        for light, following in zip(lights, [*lights[1:], {"time": self._end}], strict=False):
            if light["colour"] and is_color_like(light["colour"]):
                self._bar("Eyes", light, following, light["colour"], "")
        for number, mark in enumerate(e for e in self._entries if e["kind"] in _MARKS):
            self._mark(mark, number)

    def _of(self, kind: str) -> list[Entry]:
        return [entry for entry in self._entries if entry["kind"] == kind]

    def _bar(self, row: str, start: Entry, ending: Entry, colour: str, label: str) -> None:
        left, seconds, height = start["time"], ending["time"] - start["time"], _ROWS.index(row)
        self._axes.barh(height, seconds, 0.8, left, color=colour, edgecolor="0.6", linewidth=0.5)
        if ending.get("cut"):
            self._axes.vlines(ending["time"], height - 0.4, height + 0.4, "#7a1010", linewidth=2.5)
        room = int(seconds * self._scale * _CHARACTERS_AN_INCH)
        if row == "Person":  # a lone word is too short for its label, and has space after it
            room = max(room, _CHARACTERS_AN_INCH)
        if label and room >= 4:
            text = textwrap.fill(label, room, max_lines=3, placeholder="…")
            self._axes.text(left + 0.04, height, text, va="center", size=8, parse_math=False)

    def _mark(self, mark: Entry, number: int) -> None:
        kind, row = mark["kind"], _ROWS.index("Events")
        label = mark.get("fault") or f"{kind} {mark.get('state', mark.get('person', ''))}"
        colour = "#c01818" if kind == "violation" else "0.25"
        self._axes.axvline(mark["time"], color=colour, linewidth=0.8, linestyle=":")
        self._axes.barh(row, mark.get("seconds", 0), 0.8, mark["time"], color="0.9")
        height = row + 0.27 * (number % 3 - 1)
        self._axes.text(mark["time"] + 0.04, height, label, va="center", size=8, color=colour)
