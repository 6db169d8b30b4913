"""The `gavel` command beside its peer, and as a change grows. Every run starts with nothing remembered."""

import json
import os
import shlex
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from changes import changed_lines, diff_adding, left_out, new_files
from figures import judged, megabytes, milliseconds, table
from world import ask

PEER_MODEL = "gpt-4o"
PEER_ANSWER = """review:
  estimated_effort_to_review_[1-5]: 2
  relevant_tests: 'No'
  key_issues_to_review: []
  security_concerns: 'No'
"""
ROUNDS = 3
GAVEL_RUNS_A_ROUND = 7


@dataclass(frozen=True)
class Ran:
    seconds: float
    peak_bytes: float
    calls: list[Any]


def peer_settings(model: str) -> dict[str, str]:
    return {
        "OPENAI__API_BASE": f"{model}/v1",
        "OPENAI__KEY": "dummy",
        "CONFIG__MODEL": PEER_MODEL,
        "CONFIG__FALLBACK_MODELS": "[]",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        # The scripted model takes only the fields that Gavel sends.
        "CONFIG__NO_TEMPERATURE_MODELS": json.dumps([PEER_MODEL]),
    }


def middle(runs: list[Ran]) -> Ran:
    return Ran(median(run.seconds for run in runs), median(run.peak_bytes for run in runs), runs[-1].calls)


def timed(command: list[str], env: dict[str, str], directory: Path | None = None) -> Ran:
    with TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "AWS_EC2_METADATA_DISABLED": "true", **env}
        # A child of this process would be charged this process's memory too, so GNU time starts it.
        command = ["/usr/bin/time", "--format=%M", *command]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=directory or home, env=env, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    assert done.returncode == 0 and done.stdout, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return Ran(seconds, int(done.stderr.split()[-1]) * 1024, [])


@dataclass(frozen=True)
class Commands:
    gavel: Path
    model: str
    """The scripted model's address."""

    def script(self, *rules: object) -> None:
        ask(f"{self.model}/_script", rules, "PUT")

    def timed(self, command: list[str], env: dict[str, str]) -> Ran:
        ask(f"{self.model}/_calls", method="DELETE")
        ran, calls = timed(command, env), ask(f"{self.model}/_calls")
        assert calls, f"{command} asked no model"
        return replace(ran, calls=calls)

    def review(self, diff: Path) -> Ran:
        env = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": self.model}
        return self.timed([str(self.gavel), "review", "--diff", str(diff)], env)

    def peer_review(self, peer: str, diff: Path) -> Ran:
        return self.timed([*shlex.split(peer), "--diff-file", str(diff), "review"], peer_settings(self.model))

    def review_added(self, files: dict[str, str], runs: int) -> Ran:
        with TemporaryDirectory() as directory:
            diff = Path(directory, "change.diff")
            diff.write_text(diff_adding(files))
            return middle([self.review(diff) for _ in range(runs)])


def beside_peer(commands: Commands, peer: str, diffs: list[Path]) -> None:
    commands.script({"model": PEER_MODEL, "reply": {"text": PEER_ANSWER}})
    # The first run compiles the peer's bytecode.
    commands.peer_review(peer, diffs[0])
    results = {}
    for diff in diffs:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            theirs.append(commands.peer_review(peer, diff))
            ours += [commands.review(diff) for _ in range(GAVEL_RUNS_A_ROUND)]
        results[diff] = middle(ours), middle(theirs)

    rows = []
    for diff, (our, their) in results.items():
        faster, smaller = their.seconds / our.seconds, their.peak_bytes / our.peak_bytes
        times = [milliseconds(our.seconds), f"{their.seconds:.2f} s", judged(f"{faster:.0f}×", faster >= 200)]
        sizes = [megabytes(our.peak_bytes), megabytes(their.peak_bytes), judged(f"{smaller:.1f}×", smaller >= 15)]
        rows.append([diff.stem, *times, *sizes])
    table("Beside the peer", ["Diff", "Gavel", "Peer", "Target 200×", "Gavel", "Peer", "Target 15×"], rows)
    prompts(commands, results)


def prompts(commands: Commands, results: dict[Path, tuple[Ran, Ran]]) -> None:
    schema = json.loads(subprocess.check_output([commands.gavel, "schema", "answer"]))
    schema_bytes = len(json.dumps(schema, separators=(",", ":")))

    def cells(diff: str, ran: Ran) -> list[int]:
        prefix = sum(len(call["system"].encode()) + schema_bytes * call["structured"] for call in ran.calls)
        rest = "\n".join(call["user"] for call in ran.calls)
        return [len(ran.calls), prefix, len(rest.encode()), left_out(diff, rest)]

    rows = []
    for path, (our, their) in results.items():
        diff = path.read_text()
        ours = cells(diff, our)
        assert ours[-1] == 0, f"{ours[-1]} changed lines of {path} reached no prompt"
        rows.append([path.stem, *(f"{n:,}" for n in [changed_lines(diff).total(), *ours, *cells(diff, their)])])
    columns = [f"{who}{what}" for who in ("", "Peer's ") for what in ("calls", "prefix", "rest", "lines left out")]
    table("Prompt bytes", ["Diff", "Lines", *map(str.capitalize, columns)], rows)


def growth(commands: Commands) -> None:
    def grown(ratio: float) -> str:
        return judged(f"{ratio:.1f}×", ratio <= 11)

    commands.script()
    rows = []
    for shape in ("Files of 50 lines", "One file"):
        last: Ran | None = None
        for lines in (500, 5_000, 50_000):
            files = new_files(1, lines) if shape == "One file" else new_files(lines // 50, 50)
            ran = commands.review_added(files, runs=9)
            slower = grown(ran.seconds / last.seconds) if last else ""
            larger = grown(ran.peak_bytes / last.peak_bytes) if last else ""
            rows.append([shape, f"{lines:,}", milliseconds(ran.seconds), slower, megabytes(ran.peak_bytes), larger])
            last = ran
    table("Ten times the change", ["Shape", "Lines", "Time", "Target 11×", "Memory", "Target 11×"], rows)


def shards(commands: Commands) -> None:
    commands.script({"user": "Review the change above", "reply": {"delay_ms": 2000}})
    ran = {count: commands.review_added(new_files(count, 900), runs=3) for count in (1, 8)}
    for count, run in ran.items():
        assert sum(call["structured"] for call in run.calls) == count and run.seconds >= 2
    ratio = ran[8].seconds / ran[1].seconds
    row = [f"{ran[1].seconds:.3f} s", f"{ran[8].seconds:.3f} s", judged(f"{ratio:.2f}×", ratio <= 1.25)]
    table("A model that takes 2 s", ["One shard", "Eight shards", "Target 1.25×"], [row])
