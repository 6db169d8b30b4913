"""Measures `gavel serve`, and PR-Agent's webhook server beside it. tests/bench-serve.sh builds what this needs."""

import argparse
import itertools
import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from changes import ordinary
from command import PEER_ANSWER, PEER_MODEL, peer_settings
from figures import MB, judged, megabytes, milliseconds, table
from github import APPROVED, BLOCKED, BUG, BUG_PATH, approves_beside_blocker
from install import set_up
from server import Server
from world import World, ask, free_port, listens, wait_for

OWNER = "acme"
TIMED_RUNS = 21
PULLS_A_REPOSITORY = 10
SENDERS = 4

serial = itertools.count()


@dataclass(frozen=True)
class Subject:
    """A server under test."""

    world: World
    pid: int
    finished: Callable[[Any], float | None]
    """When a pull request, as the fake shows it, got its result."""
    is_right: Callable[[Any], bool]
    is_idle: Callable[[], bool]

    def memory(self, field: str = "VmRSS") -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / 100

    def repository(self, name: str = "bench") -> str:
        path = f"repos/{OWNER}/{name}-{next(serial)}"
        self.world.fake(path, {"act": "create"})
        self.world.fake(path, {"act": "commit", "branch": "main", "files": ordinary("base")})
        return path

    def open(self, repository: str, bug: bool, note: str = "") -> str:
        """An ordinary change, unlike any other."""
        seed = next(serial)
        files = ordinary(seed) | {BUG_PATH: f"{BUG if bug else 'result = None'}\nmark = '{seed}{note}'\n"}
        act = {"act": "open_pull", "by": "author", "pull": {"body": "wrong" if bug else "clean"}, "files": files}
        return f"{repository}/{self.world.fake(repository, act)}"

    def wait_for_result(self, pull: str) -> float:
        return wait_for(pull, lambda: self.finished(self.world.fake(pull)), seconds=600, every=0.25)

    def latencies(self, bug: bool) -> list[float]:
        """One pull request at a time. The first of a repository mints its tokens, and is left out."""
        repository, seconds = self.repository(), []
        for _ in range(1 + TIMED_RUNS):
            self.world.deliver()
            pull, sent = self.open(repository, bug), time.time()
            self.world.deliver()
            # Polling would take a core from what is being timed.
            time.sleep(0.3)
            seconds.append(self.wait_for_result(pull) - sent)
            wait_for("the review", lambda: self.is_right(self.world.fake(pull)))  # noqa: B023
        return seconds[1:]

    def burst(self, count: int) -> tuple[float, float]:
        """Returns the runs a second, and the server's CPU seconds for each. A third of the changes are wrong."""
        self.world.deliver()
        ask(f"{self.world.model}/_calls", method="DELETE")
        repositories = [self.repository() for _ in range(max(1, count // PULLS_A_REPOSITORY))]
        pulls = [self.open(repositories[n % len(repositories)], bug=n % 3 == 0) for n in range(count)]
        cpu, sent = self.cpu_seconds(), time.time()
        with ThreadPoolExecutor(SENDERS) as senders:
            statuses = {
                status for some in senders.map(lambda _: self.world.deliver(), range(SENDERS)) for status in some
            }
        wait_for("the work to end", self.is_idle, seconds=1800, every=0.25)
        ended = max(map(self.wait_for_result, reversed(pulls)))
        assert statuses <= {200, 202} and all(self.is_right(self.world.fake(pull)) for pull in pulls), statuses
        return count / (ended - sent), (self.cpu_seconds() - cpu) / count


def gavel(world: World) -> Subject:
    server = Server(world, "bench", OWNER)
    server.settings |= {"GAVEL_AUTHOR_DAILY_BUDGET": "100000", "GAVEL_INSTALLATION_DAILY_BUDGET": "100000"}
    set_up(server)
    server.kill()
    server.restart()
    world.script(approves_beside_blocker())

    def finished(shown: Any) -> float | None:
        completed = shown["checks"].get("gavel", {}).get("completed")
        return completed and completed / 1000

    def is_right(shown: Any) -> bool:
        result = shown["checks"]["gavel"]["conclusion"], [review["state"] for review in shown["reviews"]]
        return result == (BLOCKED if shown["body"] == "wrong" else APPROVED)

    return Subject(world, server.process.pid, finished, is_right, lambda: server.depth("queue") == 0)


def pr_agent(world: World, python: Path) -> Subject:
    """With `/review` as its only command, since by default it also describes and improves each change."""
    app, port = world.fake("apps", {"slug": "pr-agent"}), free_port()
    hook = {"act": "set_hook", "url": f"http://127.0.0.1:{port}/api/v1/github_webhooks"}
    tokenizers = next(python.parents[1].glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
    env = {
        **world.env,
        **peer_settings(world.model),
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
        "GITHUB__BASE_URL": world.github,
        "GITHUB__APP_ID": str(app["id"]),
        "GITHUB__PRIVATE_KEY": world.fake(f"apps/{app['id']}", {"act": "new_key"}),
        "GITHUB__WEBHOOK_SECRET": world.fake(f"apps/{app['id']}", hook)["hook"]["secret"],
        "GITHUB_APP__PR_COMMANDS": json.dumps(["/review"]),
        # The fake has no labels, and deletes no comments.
        "PR_REVIEWER__ENABLE_REVIEW_LABELS_EFFORT": "false",
        "PR_REVIEWER__ENABLE_REVIEW_LABELS_SECURITY": "false",
        "CONFIG__PUBLISH_OUTPUT_PROGRESS": "false",
        "CONFIG__LOG_LEVEL": "WARNING",
    }
    command = [str(python), "-m", "uvicorn", "pr_agent.servers.github_app:app", "--host=127.0.0.1", f"--port={port}"]
    process = world.spawn(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for("PR-Agent", lambda: listens(port))
    world.script({"model": PEER_MODEL, "reply": {"text": PEER_ANSWER}})

    def finished(shown: Any) -> float | None:
        return next((one["updated"] / 1000 for one in shown["comments"] if "PR Reviewer Guide" in one["body"]), None)

    return Subject(world, process.pid, finished, lambda shown: bool(finished(shown)), lambda: True)


def spread(seconds: list[float], target: float | None = None) -> str:
    figure = f"{milliseconds(median(seconds))}, at worst {milliseconds(max(seconds))}"
    return judged(figure, target is None or median(seconds) < target)


def headline(subject: Subject, burst: int, has_targets: bool) -> list[str]:
    time.sleep(2)
    idle, target = subject.memory(), 0.150 if has_targets else None
    blocked, clean = subject.latencies(bug=True), subject.latencies(bug=False)
    rested = subject.memory()
    rate, cpu = subject.burst(burst)
    return [
        spread(blocked, target),
        spread(clean, target),
        *(judged(megabytes(size), size < 40 * MB or not has_targets) for size in (idle, rested)),
        judged(f"{rate:.1f}, of {burst}", rate >= 20 or not has_targets),
        milliseconds(cpu),
        megabytes(subject.memory()),
    ]


def long_run(subject: Subject, runs: int) -> None:
    rows = []
    for done in range(runs // 10, runs + 1, runs // 10):
        rate, _ = subject.burst(runs // 10)
        rows.append([f"{done:,}", f"{rate:.1f}", megabytes(subject.memory()), megabytes(subject.memory("VmHWM"))])
    table("A long run", ["Runs", "A second", "Memory after", "Peak so far"], rows)


def beside_slow_repositories(subject: Subject) -> None:
    """One repository's model calls take ten minutes, and GitHub takes 15 s over each read of another."""
    world = subject.world
    world.script({"user": "-slow", "reply": {"delay_ms": 600_000}}, approves_beside_blocker())
    world.fake("faults", {"method": "GET", "path": "/unread-", "times": 1_000_000, "fault": {"slow": 15_000}})
    repositories = subject.repository("unanswered"), subject.repository("unread")
    stuck = [subject.open(repository, bug=False, note="-slow") for repository in repositories for _ in range(100)]
    world.deliver()
    time.sleep(5)
    seconds = subject.latencies(bug=True)
    assert not any(subject.finished(world.fake(pull)) for pull in stuck)
    table("Beside 200 stuck pull requests in two other repositories", ["Webhook to check"], [[spread(seconds, 0.150)]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="holds gavel and gavel-fakes")
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="the Python that has PR-Agent installed")
    parser.add_argument("--runs", type=int, default=10_000, help="the length of the long run")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    burst = min(200, options.runs)

    with World() as world:
        world.start_fakes(options.programs.resolve())
        subject = gavel(world)
        results = {"Gavel": headline(subject, burst, has_targets=True)}
        long_run(subject, options.runs)
        beside_slow_repositories(subject)
    if options.peer:
        with World() as world:
            # PR-Agent takes an address for an API's only if it is github.com's or has this path.
            world.start_fakes(options.programs.resolve(), "--github-path", "/api/v3")
            results["PR-Agent"] = headline(pr_agent(world, options.peer.absolute()), burst, has_targets=False)
    names = [
        "Webhook to result, with a bug; target 150 ms",
        "The same, with none",
        "Memory after the start; target 40 MB",
        "Memory at rest after those runs",
        "Runs a second in a burst; target 20",
        "CPU for each",
        "Memory after the burst",
    ]
    table("The server", ["", *results], zip(names, *results.values(), strict=True))


if __name__ == "__main__":
    main()
