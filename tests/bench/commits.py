"""`gavel review` in a repository: a commit beside open-code-review, and one staged file beside `git status`."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from changes import new_files
from command import Ran, middle, timed
from figures import judged, megabytes, milliseconds, table
from limits import git
from model_server import serving

RUNS = 11
COMMITS = 3
APPROVAL = json.dumps({"findings": [], "verdict": "approve", "confidence": 1, "summary": "Fine."})
DONE = {"id": "1", "type": "function", "function": {"name": "task_done", "arguments": '{"state": "DONE"}'}}
REQUESTS: list[str] = []


def finds_nothing(request: Any) -> dict[str, object]:
    """The peer ends by calling a tool."""
    REQUESTS.append(request["model"])
    return {"tool_calls": [DONE]} if request.get("tools") else {"content": APPROVAL}


@contextmanager
def instant_model() -> Iterator[dict[str, str]]:
    """Yields the variables that point both programs at it."""
    with serving(finds_nothing) as url:
        peer = {"OCR_LLM_URL": f"{url}/chat/completions", "OCR_LLM_TOKEN": "dummy", "OCR_LLM_MODEL": "instant"}
        peer |= {"OCR_USE_ANTHROPIC": "false", "OCR_NO_UPDATE": "1"}
        yield {"GAVEL_MODEL": "openai/instant", "OPENAI_BASE_URL": url, **peer}


def reviewed(command: list[str], env: dict[str, str], repository: Path) -> Ran:
    REQUESTS.clear()
    ran = timed(command, env, repository)
    assert REQUESTS, f"{command} asked no model"
    return ran


def printed(repository: Path, *words: str) -> list[str]:
    return subprocess.check_output(["git", "-C", repository, *words], text=True).splitlines()


def ordinary_commits(repository: Path) -> Iterator[tuple[str, int]]:
    """The newest that change 20 to 400 lines, of which some are code that is not a test."""
    for commit in printed(repository, "rev-list", "--no-merges", "--max-count=200", "HEAD"):
        rows = [row.split("\t") for row in printed(repository, "diff", "--numstat", f"{commit}^", commit)]
        is_code = (path.endswith((".c", ".go", ".js", ".py", ".rs", ".ts")) and "test" not in path for *_, path in rows)
        if any(is_code) and all(added != "-" for added, *_ in rows):
            lines = sum(int(added) + int(removed) for added, removed, _ in rows)
            if 20 <= lines <= 400:
                yield commit, lines


def beside_open_code_review(gavel: Path, peer: str, repositories: list[Path]) -> None:
    rows = []
    with instant_model() as env:
        for repository in repositories:
            files = len(printed(repository, "ls-tree", "-r", "HEAD"))
            for _, (commit, lines) in zip(range(COMMITS), ordinary_commits(repository), strict=False):
                ours = [str(gavel), "review", "--commit", commit, "--json"]
                theirs = [*shlex.split(peer), "review", "-c", commit, "-f", "json"]
                turns = [[reviewed(each, env, repository) for each in (ours, theirs)] for _ in range(RUNS)]
                our, their = (middle(list(runs)) for runs in zip(*turns, strict=True))
                faster, smaller = their.seconds / our.seconds, their.peak_bytes / our.peak_bytes
                row = [f"{repository.name} {commit[:7]}", f"{files:,}", lines]
                row += [milliseconds(our.seconds), milliseconds(their.seconds), judged(f"{faster:.1f}×", faster >= 10)]
                row += [megabytes(our.peak_bytes), megabytes(their.peak_bytes), judged(f"{smaller:.1f}×", smaller >= 3)]
                rows.append(row)
    columns = ["Commit", "Files", "Lines", "Gavel", "Peer", "Target 10×", "Gavel", "Peer", "Target 3×"]
    table("Beside open-code-review", columns, rows)


def write_files(repository: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)


def staged(gavel: Path) -> None:
    rows = []
    for count in (10_000, 100_000):
        with TemporaryDirectory() as directory, instant_model() as env:
            repository = Path(directory)
            git(repository, "init", "-b", "main")
            write_files(repository, new_files(count, 5))
            git(repository, "add", "--all")
            git(repository, "commit", "-m", "Start")
            git(repository, "gc")
            write_files(repository, new_files(1, 40))
            git(repository, "add", "--all")
            review, status = [str(gavel), "review", "--staged"], ["git", "status"]
            turns = [(reviewed(review, env, repository), timed(status, {}, repository)) for _ in range(RUNS)]
            our, gits = (middle(list(runs)).seconds for runs in zip(*turns, strict=True))
            ratio = judged(f"{our / gits:.2f}×", our <= 1.5 * gits or count < 100_000)
            rows.append([f"{count:,}", milliseconds(our), milliseconds(gits), ratio])
    table("One staged file", ["Files", "Gavel", "`git status`", "Target 1.5× at 100,000"], rows)
