"""The results as Markdown tables."""

from collections.abc import Sequence

from empathos.bench.figures import Figures

NAMES = {"empathos": "Empathos", "plain": "Plain pipeline", "pipecat": "Pipecat"}
_STAGES = ["ended", "heard", "affect", "causes", "first_token", "first_clause", "total"]


def race_table(results: Figures) -> str:
    systems: dict[str, Figures] = results["systems"]
    runs, ours = list(systems.values()), systems.get("empathos", {}).get("median_ms")
    stages = list(dict.fromkeys([*_STAGES, *(name for run in runs for name in run["stages_ms"])]))

    def row(label: str, key: str, digits: int = 0) -> list[str]:
        return [label, *(_number(run[key], digits) for run in runs)]

    def cut_ins(kind: str) -> list[str]:
        counts = (f"{run[f'{kind}_cut_ins']} of {run[kind]}" for run in runs)
        return [f"Cut-ins, {kind} turns", *counts]

    rows = [
        row("Median wait (ms)", "median_ms"),
        row("95th percentile (ms)", "p95_ms"),
        row("95th percentile / median", "p95_over_median", 2),
        ["Median / Empathos's", *(_ratio(run["median_ms"], ours) for run in runs)],
        row("Median wait after a paused turn (ms)", "paused_median_ms"),
        row("Median words in the first clause", "first_clause_words"),
        row("Median wait for the eighth word (ms)", "eighth_word_ms"),
        row("Replies that ran dry", "ran_dry"),
        cut_ins("finished"),
        cut_ins("paused"),
        row("Unanswered", "unanswered"),
        *(
            [f"`{name}` at (ms)", *(_number(run["stages_ms"].get(name)) for run in runs)]
            for name in stages
            if any(name in run["stages_ms"] for run in runs)
        ),
        row("Peak memory (MB)", "peak_memory_mb"),
        row("Warm start-up (s)", "start_seconds", 1),
    ]
    table = _table(["", *(NAMES[name] for name in systems)], rows)
    if floor := results.get("floor"):
        table += (
            f"\n\nThe floor is {floor['ms']:.0f} ms: {floor['tokens']:g} tokens, each streaming "
            f"{floor['weights_mb']:.0f} MB of weights at {floor['gb_a_second']:.1f} GB/s."
        )
    return table


def robots_table(results: Figures) -> str:
    points = results["points"]
    alone = next((point["median_ms"] for point in points if point["robots"] == 1), None)
    head = ["Robots", "Refused", "Turns", "Median (ms)", "95th percentile (ms)"]
    head += ["Median / one robot's", "Cut-ins", "Unanswered", "Peak memory (MB)", "Client lag (ms)"]
    before = ("robots", "refused", "finished", "median_ms", "p95_ms")
    after = ("finished_cut_ins", "unanswered", "peak_memory_mb", "client_late_p95_ms")
    rows = [
        [*_numbers(point, before), _ratio(point["median_ms"], alone), *_numbers(point, after)]
        for point in points
    ]
    return _table(head, rows)


def growth_table(results: Figures) -> str:
    turns = [
        [
            f"{run['first']} to {run['last']}",
            *_numbers(run, ("first_clause_ms", "whole_ms", "memory_mb")),
        ]
        for run in results["windows"]
    ]
    utterances = [
        [
            _number(run["seconds"], 1),
            _number(run["upload_ms"]),
            _number(run["upload_ms"] / run["seconds"]),
            _number(run["wait_ms"]),
            f"{run['cut_ins']} of {run['tries']}",
            *_numbers(run, ("unanswered", "peak_memory_mb")),
        ]
        for run in results["utterances"]
    ]
    head = ["Utterance (s)", "Upload (ms)", "Upload (ms a second)", "Wait on the stream (ms)"]
    return "\n\n".join(
        [
            _table(["Turns", "First clause (ms)", "Whole turn (ms)", "Memory (MB)"], turns),
            _table([*head, "Cut-ins", "Unanswered", "Peak memory (MB)"], utterances),
        ]
    )


def _number(value: float | None, digits: int = 0) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def _numbers(figures: Figures, keys: Sequence[str]) -> list[str]:
    return [_number(figures[key]) for key in keys]


def _ratio(value: float | None, base: float | None) -> str:
    return _number(value / base if value and base else None, 2)


def _table(head: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(map(line, [head, rule, *rows]))
