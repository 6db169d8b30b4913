"""Holds the verdicts of a real model's reviews to its raw answers, which it reads without Gavel's parser."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

EXITS = {"approve": 0, "request_changes": 1, "hold": 3}


def read(attempt: Any) -> Any:
    """The answer, or `None` if it is cut off or is not one."""
    try:
        answer = json.loads(attempt["text"])
    except ValueError:
        return None
    is_whole = not attempt["stopped"] and isinstance(answer, dict) and {"findings", "verdict"} <= answer.keys()
    return answer if is_whole else None


def kind(answer: Any) -> str:
    if answer is None:
        return "invalid"
    # At the threshold `low`, every severity blocks.
    blocks = any(found["in_scope"] for found in answer["findings"])
    return f"{answer['verdict']} with {'a' if blocks else 'no'} blocker"


def forbids_approval(kinds: list[str]) -> bool:
    """A second answer may replace an invalid one, but can't withdraw a blocker."""
    return set(kinds) <= {"invalid"} or any(each.endswith("a blocker") for each in kinds)


def review(gavel: str, diff: Path) -> None:
    with TemporaryDirectory() as state:

        def run(*arguments: str) -> tuple[int, Any]:
            env = os.environ | {"GAVEL_STATE_DIR": state, "GAVEL_STACK": "", "BLOCKING_SEVERITY_THRESHOLD": "low"}
            done = subprocess.run([gavel, *arguments, "--json"], cwd=state, env=env, stdout=subprocess.PIPE)
            return done.returncode, json.loads(done.stdout)

        started = time.monotonic()
        code, report = run("review", "--diff", str(diff.resolve()))
        shards = [[kind(read(attempt)) for attempt in heard["attempts"]] for heard in run("explain")[1]["answers"]]

    reasons = ", ".join(reason["code"] for reason in report["reasons"])
    print(f"{diff.name}: {report['verdict']} ({reasons}) in {time.monotonic() - started:.0f} s")
    print(f"  findings: {dict(Counter(finding['status'] for finding in report['findings']))}")
    for kinds in shards:
        print(f"  a shard's answers: {', then '.join(kinds) or 'none'}")
    assert code == EXITS[report["verdict"]]
    assert any(shards), "the model never answered, so nothing was checked"
    assert report["verdict"] != "approve" or not any(map(forbids_approval, shards)), "this must not be approved"


if __name__ == "__main__":
    for path in sys.argv[2:]:
        review(sys.argv[1], Path(path))
