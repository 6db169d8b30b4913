"""The deployed functions: an ordinary pull request, an idle month, and the largest changes that are allowed."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import astuple
from pathlib import Path
from statistics import median

import cost
from changes import Files, new_files, ordinary
from cold_start import cold_start
from figures import MB, judged, megabytes, milliseconds, table
from github import BLOCKED, Pull, Repository, approves_beside_blocker
from processes import cpu_seconds, peak_bytes
from stack import Stack
from world import ask, wait_for

RUNS = 5


def watched(stack: Stack, action: Callable[[], object]) -> cost.Work:
    stored, cpu, started = cost.byte_months(stack), cpu_seconds(stack), time.time()
    action()
    stack.settle()
    calls = [call for call in stack.world.recorder.calls if call.started >= started]
    logged = [line for *_, line in stack.logs(started)]
    used = cpu_seconds(stack) - cpu, cost.byte_months(stack) - stored
    return cost.Work(started, calls, stack.invocations(started), logged, *used)


def covered(spans: Iterable[tuple[float, float]], start: float, end: float) -> float:
    """For how long between `start` and `end` at least one span, given by its start and length, was under way."""
    total, until = 0.0, start
    for began, seconds in sorted(spans):
        ended = min(began + seconds, end)
        total, until = total + max(0, ended - max(until, began)), max(until, ended)
    return total


def blocker_in(files: Files, path: str, line: int) -> object:
    return approves_beside_blocker(path, line, files[path].splitlines()[line - 1])


def ordinary_runs(stack: Stack) -> None:
    world, repository = stack.world, Repository(stack, "ordinary")
    repository.act("commit", branch="main", files=ordinary("base"))
    stack.settle()
    timings, requests = [], []
    # The first run starts the processes and mints the tokens.
    for seed in range(1 + RUNS):
        files = ordinary(seed)
        world.script(blocker_in(files, "src/file0.py", 51))
        ask(f"{world.model}/_calls", method="DELETE")
        earlier = len(world.fake("calls"))
        pull = Pull(repository, repository.act("open_pull", by="author", files=files))
        work = watched(stack, world.deliver)
        pull.expect(BLOCKED)
        sent, verdict = work.started, pull.check()["completed"] / 1000
        invoked = covered(((each.started, each.seconds) for each in work.invocations), sent, verdict)
        in_calls = covered(((c.started, c.seconds) for c in work.calls if c.service != "lambda"), sent, verdict)
        timings.append([verdict - sent, verdict - sent - invoked, in_calls, work.cpu_seconds])
        # A process that the emulator adds has no token yet.
        github = [call for call in world.fake("calls")[earlier:] if "access_tokens" not in call["path"]]
        requests.append(Counter(call["write"] for call in github))

    columns = ["Webhook to verdict", "Emulator between invocations", "Emulator answering calls", "Gavel's CPU, in all"]
    table("On the emulator", columns, [[milliseconds(median(column)) for column in zip(*timings[1:], strict=True)]])
    writes, reads = (max(run[is_write] for run in requests[1:]) for is_write in (True, False))
    row = [judged(str(writes), writes <= 3), judged(str(reads), reads <= 20)]
    table("GitHub calls", ["Writes; target 3", "Reads; target 20"], [row])
    cost.of_run(stack, work, world.model_calls())
    operations = Counter(call.operation for call in work.calls)
    table("AWS calls", operations, [operations.values()])


def idle(stack: Stack) -> None:
    def sweep() -> None:
        reply = stack.world.aws["lambda"].invoke(FunctionName=stack.description["functions"]["sweep"], Payload=b"{}")
        assert "FunctionError" not in reply

    cost.of_idle_month(stack, watched(stack, sweep))


def functions(stack: Stack, release: Path) -> None:
    peaks, rows = peak_bytes(stack), []
    for name in stack.description["functions"]:
        assert peaks[name], f"{name} is not running"
        times = map(milliseconds, astuple(cold_start(stack, release, name)))
        rows.append([f"`{name}`", *times, judged(megabytes(peaks[name]), peaks[name] < 32 * MB)])
    table("Functions", ["Function", "Init", "First call", "Both, on Lambda", "Memory; target 32 MB"], rows)


def largest(stack: Stack) -> None:
    """The most files and text, then the largest files. A finding in a split file makes `review` load all of it."""
    for count, width in ((10_000, 160), (2, 80)):
        lines = 400_000 // count
        files = new_files(count, lines, width)
        stack.world.script(blocker_in(files, next(iter(files)), lines))
        ask(f"{stack.world.model}/_calls", method="DELETE")
        repository = Repository(stack, f"largest-{count}")
        pull = Pull(repository, repository.act("open_pull", by="author", files=files))
        stack.world.deliver()
        wait_for("a review", lambda: pull.shown()["reviews"], seconds=1800, every=1)  # noqa: B023
        pull.expect(BLOCKED)
        calls = stack.world.model_calls()
        read = sum(call["user"].count(" = ") for call in calls if call["structured"])
        assert read >= 400_000, f"only {read} lines were read:\n{pull.check()['summary']}"

        peaks, rows = peak_bytes(stack), []
        for name in stack.description["queues"]:
            function = stack.world.aws["lambda"].get_function(FunctionName=stack.description["functions"][name])
            allowed = function["Configuration"]["MemorySize"]
            rows.append([f"`{name}`", judged(megabytes(peaks[name]), peaks[name] < allowed * MB), f"{allowed} MB"])
        table(f"400,000 lines in {count:,} files, {len(calls):,} calls", ["Function", "Peak so far", "Has"], rows)
