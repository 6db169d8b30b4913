"""Prints measurements as Markdown tables. A missed target is said, and fails nothing: these are not timed tests."""

import os
from collections.abc import Iterable

MB = 1_000_000


def table(title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    columns = list(columns)
    print(f"\n## {title} (load {os.getloadavg()[0]:.1f})\n")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")


def judged(figure: str, is_met: bool) -> str:
    return figure if is_met else f"**{figure}, a miss**"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def megabytes(size: float) -> str:
    return f"{size / MB:,.1f} MB"
