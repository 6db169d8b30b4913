"""The other commands, at a usual size and at ten times it."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from changes import diff_adding, new_files, ordinary, source
from commits import write_files
from figures import judged, milliseconds, table
from github import approves_beside_blocker
from limits import git
from world import World, ask

RUNS = 5
Times = dict[str, float]


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


class User:
    """Someone with a directory of their own, in which runs are kept from one command to the next."""

    def __init__(self, gavel: Path, world: World, home: str) -> None:
        self.gavel, self.world, self.directory = gavel, world, Path(home, "work")
        self.directory.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": home, "AWS_EC2_METADATA_DISABLED": "true"}
        self.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": world.model, "GITHUB_API_URL": world.github}
        self.env |= {"GITHUB_TOKEN": world.fake("users/admin/token", {})}

    def run(self, words: str, exits: int = 0, stdin: str = "", **env: str) -> str:
        command = [str(self.gavel), *words.split()]
        done = subprocess.run(
            command, cwd=self.directory, env=self.env | env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == exits, f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr * bool(exits == 2)

    def time(self, words: str, exits: int = 0) -> float:
        return median(seconds(lambda: self.run(words, exits)) for _ in range(RUNS))


def pull_request(user: User, scale: int) -> Times:
    path = f"repos/acme/everyday-{scale}"
    user.world.script()
    user.world.fake(path, {"act": "create"})
    number = user.world.fake(path, {"act": "open_pull", "by": "author", "files": new_files(10 * scale, 30)})
    review = f"review --pr acme/everyday-{scale}#{number}"
    runs = (seconds(lambda: user.run(review, GAVEL_STATE_DIR=f"state-{n}")) for n in range(RUNS))  # noqa: B023
    return {"`review --pr`, of 10 files": median(runs)}


def board(user: User, runs: int) -> float:
    """From starting the server until it has answered with the newest runs."""

    def once() -> None:
        with subprocess.Popen(
            [user.gavel, "observe"], env=user.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            try:
                assert server.stdout
                assert ask(f"{server.stdout.readline().decode().strip()}api/board")["total"] >= min(runs, 100)
            finally:
                server.kill()

    return median(seconds(once) for _ in range(RUNS))


def stored_runs(user: User, scale: int) -> Times:
    user.world.script(approves_beside_blocker("bug.py", 1, "total = a - b"))
    ids = []
    for n in range(100 * scale):
        diff = diff_adding({"bug.py": "total = a - b\n" + "".join(source(n, 30))})
        ids.append(json.loads(user.run("review --diff - --json", 1, diff))["run"]["id"])
    return {
        "`explain`, among 100 runs": user.time("explain"),
        "`runs`, among 100": user.time("runs"),
        "`runs --findings`, of 100": user.time("runs --findings"),
        "`usage`, of 100 runs": user.time("usage"),
        "`replay`, of 100 runs": user.time(f"replay {' '.join(ids)}"),
        "The observatory's first answer, with 100 runs": board(user, len(ids)),
    }


def history(user: User, scale: int) -> Times:
    """Every fiftieth commit blames an earlier one. The command stops where it asks whether to spend."""
    git(user.directory, "init", "-b", "main")
    stream = []
    for n in range(1, 2_000 * scale + 1):
        message = f"Change {n} (#{n})" + (f"\n\nA regression from #{n - 7}." if n % 50 == 0 else "")
        text = "".join(source(n, 20))
        stream.append(f"commit refs/heads/main\ncommitter bench <bench@example.com> {n} +0000\n")
        path = f"src/{(n - 7 if n % 50 == 0 else n) % 1000}.py"
        stream.append(f"data {len(message)}\n{message}\nM 100644 inline {path}\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=user.directory, input="".join(stream), text=True, check=True)
    assert "15 later reverted or blamed, and 15 ordinary" in user.run("eval --history", 2)
    return {"`eval --history` until it asks, on 2,000 commits": user.time("eval --history", 2)}


def rounds(user: User, scale: int) -> Times:
    """One blocker stays open, and each round rewrites one of ten files. The time is the median of the last five."""
    git(user.directory, "init", "-b", "main")
    write_files(user.directory, ordinary("base"))
    git(user.directory, "add", "--all")
    git(user.directory, "commit", "-m", "Start")
    git(user.directory, "switch", "--create", "topic")
    write_files(user.directory, ordinary("first") | {"bug.py": "total = a - b\n"})
    user.world.script(approves_beside_blocker("bug.py", 1, "total = a - b"))
    times = []
    for n in range(10 * scale):
        path = f"src/file{n % 10}.py"
        write_files(user.directory, {path: ordinary(n)[path]})
        times.append(seconds(lambda: user.run("review", 1)))
    return {"Round 10 of one change": median(times[-RUNS:])}


def tenfold(gavel: Path, world: World) -> None:
    usual: Times = {}
    large: Times = {}
    for part in (pull_request, stored_runs, history, rounds):
        for scale, times in ((1, usual), (10, large)):
            with TemporaryDirectory() as home:
                times |= part(User(gavel, world, home), scale)
            ask(f"{world.model}/_calls", method="DELETE")
    rows = []
    for name, small in usual.items():
        ratio = large[name] / small
        rows.append([name, milliseconds(small), milliseconds(large[name]), judged(f"{ratio:.1f}×", ratio <= 11)])
    table("The other commands", ["Command", "Usual", "Ten times", "Target 11×"], rows)
