"""The CPU time of `gavel review` as a file and its findings grow tenfold, in the first round and in later ones.

It brings its own model, so it also runs alone: `python tests/bench/findings.py PATH_TO_GAVEL`.
"""

import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from changes import source
from figures import judged, table
from limits import git
from model_server import serving

LINES_A_FINDING = 44
FAULT = "  # faulty"
ROUNDS = ["First round", "One line edited", "Every fault rewritten"]


def review(request: Any) -> dict[str, object]:
    """Reports each faulty line that it is shown, unless it is asked about earlier findings."""
    prompt = request["messages"][-1]["content"]
    rows = [] if "<earlier-" in prompt else re.findall(rf"^\+ (\d+) \| (.*{FAULT})$", prompt, re.MULTILINE)
    kind = {"severity": "high", "category": "implementation", "cited_principle": "builtin#correctness"}
    found = [
        {**kind, "in_scope": True, "path": "big.py", "line": int(line), "quote": quote, "description": "Wrong."}
        for line, quote in rows
    ]
    return {"content": json.dumps({"findings": found, "verdict": "approve", "confidence": 1, "summary": ""})}


def rounds(gavel: Path, model: str, findings: int) -> list[float]:
    lines = source(findings, findings * LINES_A_FINDING)
    lines[::LINES_A_FINDING] = [line.replace("\n", f"{FAULT}\n") for line in lines[::LINES_A_FINDING]]
    edited = [*lines[:-1], "last = 1\n"]
    with TemporaryDirectory() as home:
        repository = Path(home, "repository")
        repository.mkdir()
        git(repository, "init", "-b", "main")
        git(repository, "commit", "--allow-empty", "-m", "Start")
        env = {"PATH": os.environ["PATH"], "HOME": home, "GAVEL_MODEL": "openai/scripted", "OPENAI_BASE_URL": model}
        env |= {"GAVEL_PRICES": '{"openai/scripted": {"input": 0, "output": 0}}', "AWS_EC2_METADATA_DISABLED": "true"}
        seconds = []
        for text in ["".join(lines), "".join(edited), "".join(edited).replace(FAULT, " + 1")]:
            (repository / "big.py").write_text(text)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            done = subprocess.run([gavel, "review", "--json"], cwd=repository, env=env, capture_output=True, text=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            assert done.returncode == 1 and len(json.loads(done.stdout)["findings"]) == findings, done.stderr
            seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return seconds


def growth(gavel: Path) -> None:
    with serving(review) as url:
        few, many = (rounds(gavel, url, count) for count in (225, 2_250))
    rows = [
        [name, f"{small:.2f} s", f"{large:.2f} s", judged(f"{large / small:.1f}×", large <= 11 * small)]
        for name, small, large in zip(ROUNDS, few, many, strict=True)
    ]
    table("Ten times the findings", ["Round", "225 in 9,900 lines", "2,250 in 99,000", "Target 11×"], rows)


if __name__ == "__main__":
    growth(Path(sys.argv[1]).resolve())
