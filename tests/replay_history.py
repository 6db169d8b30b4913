#!/usr/bin/env python3
"""Replays a repository's history through `gavel review`, to see whether memory blocks a change that has no fault.

    tests/replay_history.py GAVEL CLONE [COMMITS]

Each commit is reviewed against its parent, and then merges whatever its verdict. One change in five draws a finding on a
random added line. The reviewer says `open` only of a finding that was raised on the change at hand. The history is
replayed twice: on a fresh branch for each change, and on one branch that is used again.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

POLICY = 'summary = false\nlook_ups = false\nauthority = []\n[[reviewers]]\nname = "code"\n'
ADDED = re.compile(r"\+ +(\d+) \| (.*\S.*)")


class Reviewer:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.random = random.Random(1)
        self.counts: Counter[str] = Counter()
        self.commit = ""
        self.is_due = False
        self.has_reported = False

    def answer(self, prompt: str) -> dict[str, Any]:
        earlier = re.search(r"<earlier-\w+>\n(.*?)\n</earlier-", prompt, re.DOTALL)
        asked = [json.loads(line) for line in earlier[1].split("\n")] if earlier else []
        self.counts.update("resembled" if "from_another_change" in one else "owned" for one in asked)
        replies = [
            {"id": one["id"], "status": "open" if self.commit in one["description"] else "fixed", "path": one["path"]}
            for one in asked
        ]
        return {"findings": self.findings(prompt), "earlier_findings": replies, "verdict": "approve", "confidence": 1}

    def findings(self, prompt: str) -> list[dict[str, Any]]:
        lines, path = [], ""
        for row in prompt[prompt.index("<change-") :].split("\n"):
            if named := re.match(r'File: "([^"]*)"', row):
                path = named[1]
            elif added := ADDED.fullmatch(row):
                lines.append({"path": path, "line": int(added[1]), "quote": added[2]})
        if self.has_reported or not (self.is_due and lines):
            return []
        self.has_reported = True
        fault = {"severity": "high", "category": "implementation", "cited_principle": "builtin#correctness"}
        return [self.random.choice(lines) | fault | {"description": f"This line of {self.commit} is wrong."}]


def serve(reviewer: Reviewer) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            with reviewer.lock:
                answer = reviewer.answer(request["messages"][-1]["content"])
            choice = {"finish_reason": "stop", "message": {"content": json.dumps(answer)}}
            usage = {"prompt_tokens": 1_000_003, "completion_tokens": 10}
            body = json.dumps({"choices": [choice], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def git(directory: Path, *words: str) -> str:
    return subprocess.run(["git", *words], cwd=directory, check=True, capture_output=True, text=True).stdout


def replay(gavel: Path, clone: Path, commits: list[str], reuses_branch: bool, scratch: Path) -> Counter[str]:
    reviewer, work = Reviewer(), scratch / "work"
    git(scratch, "clone", "--shared", "--no-checkout", str(clone), "work")
    git(work, "remote", "remove", "origin")
    (scratch / "policy.toml").write_text(POLICY)
    env = os.environ | {
        "GAVEL_STATE_DIR": str(scratch / "state"),
        "GAVEL_MODEL": "openai/scripted",
        "GAVEL_PRICES": '{"openai/scripted": {"input": 0, "output": 0}}',
        "OPENAI_BASE_URL": serve(reviewer),
        "OPENAI_API_KEY": "dummy",
    }
    for index, commit in enumerate(commits):
        branch = "topic" if reuses_branch else f"topic-{index}"
        git(work, "update-ref", "refs/heads/main", f"{commit}^")
        git(work, "update-ref", f"refs/heads/{branch}", commit)
        reviewer.commit, reviewer.is_due, reviewer.has_reported = commit, index % 5 == 0, False
        words = ["review", "--head", branch, "--base", "main", "--config", "../policy.toml", "--json"]
        ran = subprocess.run([gavel, *words], cwd=work, env=env, check=False, capture_output=True, text=True)
        verdict = json.loads(ran.stdout)["verdict"] if ran.stdout else ran.stderr
        reviewer.counts[f"{'faulty' if reviewer.has_reported else 'clean'}: {verdict}"] += 1
        if reviewer.has_reported != (verdict == "request_changes"):
            reviewer.counts["wrong"] += 1
            print(f"{commit} on {branch}: {verdict}")
    return reviewer.counts


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    gavel, clone = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    count = sys.argv[3] if len(sys.argv) > 3 else "600"
    commits = git(clone, "rev-list", "--first-parent", "--reverse", f"--max-count={count}", "HEAD").split()
    wrong = 0
    for reuses_branch in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            counts = replay(gavel, clone, commits, reuses_branch, Path(scratch))
        print("one branch" if reuses_branch else "fresh branches", dict(sorted(counts.items())))
        wrong += counts["wrong"]
    return min(wrong, 1)


if __name__ == "__main__":
    sys.exit(main())
