"""The figures as a page that a person can read."""

from pathlib import Path

from dialogue_server.training.report import plots
from dialogue_server.training.report.page import opening, table
from dialogue_server.training.report.statistics import Figures

_PAPER = {"perplexity_per_token": "17.22", "accuracy": "60.6 %"}
_PAPER |= {"valence_mse": "0.129", "arousal_mse": "0.175"}
_DECIMALS = {"perplexity_per_token": 2, "perplexity_per_word": 1}
_DECIMALS |= {"valence_mse": 3, "arousal_mse": 3, "log_loss_change": 3}
_PROTOCOLS = {"situation": "Situation and dialogue", "dialogue": "Dialogue only"}
_CHECKS = {
    "recogniser": "Text as a recogniser writes it, against clean text",
    "int8": "Int8, against float32",
    "neutral": "DailyDialog's neutral turns",
    "mood": "A change of mood",
    "ranking": "The next-sentence head",
    "ablation": "Short runs with the valence and arousal loss, against without",
    "replies": "Replies",
}


def write_report(report: Figures, out: Path) -> Path:
    parts = [opening("Agent evaluation")]
    parts.append(f"<p>EmpatheticDialogues, {report['split']} split. In brackets: 95 % bootstrap")
    parts.append(" intervals. Emotions are read at the speaker's last turn.</p>")
    for name, title in _PROTOCOLS.items():
        if name in report:
            baseline = report.get("baseline", {}).get(name, {})
            paper = _PAPER if name == "situation" else {}
            rows = [
                [_label(key), shown, _shown(key, baseline.get(key)), paper.get(key, "")]
                for key, value in report[name].items()
                if (shown := _shown(key, value))
            ]
            parts += [f"<h2>{title}</h2>", table(["", "Empathos", "TF-IDF", "Paper"], rows)]
    if protocol := next((name for name in _PROTOCOLS if name in report), None):
        parts.append(f"<h2>Pictures: {_PROTOCOLS[protocol].lower()}</h2>")
        for plot in (plots.plot_confusion, plots.plot_circumplex, plots.plot_reliability):
            name = plot.__name__.removeprefix("plot_")
            plot(report[protocol], out / f"{name}.png")
            parts.append(f'<img src="{name}.png" alt="The {name} plot">')
    for name, title in _CHECKS.items():
        rows = [[_label(k), s] for k, v in report.get(name, {}).items() if (s := _shown(k, v))]
        parts += [f"<h2>{title}</h2>", table([], rows)] if rows else []
    if "replies" in report:
        parts.append(table(["The person's turns", "The reply"], report["replies"]["examples"]))
    path = out / "report.html"
    path.write_text("\n".join(parts), "utf-8")
    return path


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize().replace("mse", "MSE")


def _shown(key: str, value: object) -> str:
    """Empty for what only the pictures show."""
    if isinstance(value, int | str):
        return str(value)
    if not (isinstance(value, dict) and "interval" in value):
        return ""
    scale, unit = (1, "") if key in _DECIMALS else (100, " %")
    middle, low, high = (
        f"{scale * number:.{_DECIMALS.get(key, 1)}f}"
        for number in (value["value"], *value["interval"])
    )
    return f"{middle}{unit} ({low} to {high})"
