"""Made-up source of any size. It is seeded, and no two lines are alike, so nothing is remembered or merged."""

import functools
import random
from collections import Counter

Files = dict[str, str]
WORDS = ["order", "total", "user", "cache", "retry", "limit", "queue", "price", "index", "state", "batch", "route"]


def source(seed: object, lines: int, width: int = 48) -> list[str]:
    draw = random.Random(str(seed))

    def line() -> str:
        call = f"{draw.choice(WORDS)}_{draw.getrandbits(32):08x} = {'_'.join(draw.choices(WORDS, k=2))}("
        return f"{call}{', '.join(draw.choices(WORDS, k=width // 5))}"[: width - 1] + ")\n"

    return [line() for _ in range(lines)]


def new_files(count: int, lines: int, width: int = 48) -> Files:
    return {f"src/part{n // 100}/file{n}.py": "".join(source((n, lines), lines, width)) for n in range(count)}


@functools.cache
def ordinary_base(n: int) -> tuple[str, ...]:
    return tuple(source(n, 300))


def ordinary(seed: object) -> Files:
    """Ten files of 300 lines. Two seeds differ in three runs of five lines a file: 300 changed lines in all."""
    files = {}
    for n in range(10):
        lines = list(ordinary_base(n))
        for start in (50, 150, 250):
            lines[start : start + 5] = source((seed, n, start), 5)
        files[f"src/file{n}.py"] = "".join(lines)
    return files


def diff_adding(files: Files) -> str:
    parts = []
    for path, text in files.items():
        lines = text.splitlines(keepends=True)
        parts.append(f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n")
        parts += [f"@@ -0,0 +1,{len(lines)} @@\n", *(f"+{line}" for line in lines)]
    return "".join(parts)


def changed_lines(diff: str) -> Counter[str]:
    """How often each line that is not blank is added or removed."""
    found: Counter[str] = Counter()
    is_in_hunk = False
    for line in diff.split("\n"):
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
        if is_in_hunk and line.startswith(("+", "-")) and line[1:].strip():
            found[line[1:].strip()] += 1
    return found


def left_out(diff: str, prompt: str) -> int:
    return sum(max(0, times - prompt.count(line)) for line, times in changed_lines(diff).items())
