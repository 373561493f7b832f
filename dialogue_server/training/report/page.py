"""The pieces of a report's page."""

from html import escape

_STYLE = """body{font:16px/1.4 system-ui;max-width:60rem;margin:2rem auto;padding:0 1rem}
td,th{text-align:left;padding:.25rem 1.2rem .25rem 0;border-bottom:1px solid #ddd}
table{border-collapse:collapse}img{max-width:100%}"""


def opening(title: str) -> str:
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}<h1>{title}</h1>'


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = ["".join(f"<th>{escape(head)}</th>" for head in heads)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines if line) + "</table>"
