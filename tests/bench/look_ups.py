"""Look-ups on the stack: what one batch adds to an ordinary run, and how large repositories are served."""

import subprocess
from statistics import median
from tempfile import TemporaryDirectory

import cost
from changes import ordinary, source
from deployed import RUNS, watched
from figures import MB, judged, megabytes, milliseconds, table
from github import BLOCKED, Pull, Repository, approves_beside_blocker, searches
from processes import disk_bytes, peak_bytes
from stack import Stack
from world import DIRECT, ask

CALLER = "settle(invoice, ledger)"
ONCE: dict[str, object] = {"times": 1}
# One rare text, one that is nowhere, and three that are on about one line in 150, 4,000 and 65,000.
TEXTS = ("settle(", "no_such_name", "order_total(", "cache_00", "_abcd")


def blocked_after_a_search(repository: Repository, files: dict[str, str], *earlier_batches: object) -> cost.Work:
    stack = repository.gate
    assert isinstance(stack, Stack)
    stack.world.script(approves_beside_blocker("src/caller.py", 1, CALLER), *earlier_batches, searches(*TEXTS))
    ask(f"{stack.world.model}/_calls", method="DELETE")
    pull = Pull(repository, repository.act("open_pull", by="author", files=files))
    work = watched(stack, lambda: stack.settle(seconds=600))
    pull.expect(BLOCKED)
    return work


def ordinary_run(stack: Stack) -> None:
    """The first run starts the process. The second is priced, with the download of a repository of its own."""
    for name in ("first", "priced"):
        repository = Repository(stack, f"look-ups-{name}")
        repository.act("commit", branch="main", files=ordinary("base") | {"src/caller.py": f"{CALLER}\n"})
        stack.settle()
        work = blocked_after_a_search(repository, ordinary(name))
    cost.of_run(stack, work, stack.world.model_calls())


def large_repository(stack: Stack, files: int) -> Repository:
    """Files of 10 KB, no two alike. The fake builds its archive beforehand, so that this is not timed."""
    repository, texts = Repository(stack, f"files-{files}"), ["".join(source(n, 208)) for n in range(1000)]
    with TemporaryDirectory() as directory:
        subprocess.run(["git", "init", "--quiet", "--bare", directory], check=True)
        command = ["git", "-C", directory, "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as git:
            assert git.stdin
            git.stdin.write("commit refs/heads/main\ncommitter author <author@example.com> 0 +0000\ndata 0\n")
            for n in range(files):
                path = f"src/area{n // 5000}/part{n // 100}/file{n}.py" if n else "src/caller.py"
                text = (f"# file {n:08}\n" if n else f"{CALLER}\n") + texts[n % len(texts)]
                git.stdin.write(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
        assert git.returncode == 0
        commit = repository.act("import", directory=directory, revision="main", branch="main")
    DIRECT.open(f"{stack.world.github}/repos/{repository.name}/tarball/{commit}", timeout=1800).close()
    return repository


def batch_seconds(repository: Repository, mark: object, *earlier_batches: object) -> list[float]:
    work = blocked_after_a_search(repository, {"new.py": f"mark = '{mark}'\n"}, *earlier_batches)
    return [invocation.seconds for invocation in work.invocations if invocation.function == "lookup"]


def large_repositories(stack: Stack) -> None:
    """Times whole invocations, with their calls to the emulator. A review's second batch is the warm one."""
    function = stack.world.aws["lambda"].get_function(FunctionName=stack.description["functions"]["lookup"])
    memory, rows = function["Configuration"]["MemorySize"], []
    for files, first_target, warm_target in ((10_000, 5, 0.1), (100_000, 600, 600)):
        repository = large_repository(stack, files)
        [first] = batch_seconds(repository, "first")
        runs = [batch_seconds(repository, run, searches(*(f"{n}?" for n in range(5))) | ONCE) for run in range(RUNS)]
        later, warm = map(median, zip(*runs, strict=True))
        peak, disk = peak_bytes(stack)["lookup"], disk_bytes(stack, "lookup")
        rows.append(
            [
                f"{files:,} files, {files // 100:,} MB",
                judged(f"{first:.2f} s", first < first_target),
                f"{later:.2f} s",
                judged(milliseconds(warm), warm < warm_target),
                judged(megabytes(peak), peak < memory * MB),
                megabytes(disk),
            ]
        )
    columns = ["Repository", "First, with its download", "Another head", "Warm", f"Memory, of {memory} MB", "Disk"]
    table("Five searches in `lookup`; the targets for 10,000 files are 5 s and 100 ms", columns, rows)
