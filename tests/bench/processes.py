"""What the functions' processes under the emulator have used."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stack import Stack


def descendants(process: Path) -> Iterator[Path]:
    for children in process.glob("task/*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield Path("/proc", child)
                yield from descendants(Path("/proc", child))


def running(stack: Stack) -> Iterator[tuple[str, Path]]:
    """The emulator keeps each function's process warm, so its counters cover all of its invocations."""
    for process in descendants(Path("/proc/self")):
        with suppress(OSError):
            variables = (process / "environ").read_text().split("\0")
            for name, function in stack.description["functions"].items():
                if f"AWS_LAMBDA_FUNCTION_NAME={function}" in variables:
                    yield name, process


def peak_bytes(stack: Stack) -> Counter[str]:
    peaks: Counter[str] = Counter()
    for name, process in running(stack):
        kilobytes = (process / "status").read_text().partition("VmHWM:")[2].split()[0]
        peaks[name] = max(peaks[name], int(kilobytes) * 1024)
    return peaks


def disk_bytes(stack: Stack, name: str) -> int:
    """The most that one process of the function holds in open files. Its temporary files have no names."""
    held = [0]
    for process in (process for function, process in running(stack) if function == name):
        with suppress(OSError):
            held.append(sum(file.stat().st_size for file in process.glob("fd/*") if file.is_file()))
    return max(held)


def cpu_seconds(stack: Stack) -> float:
    threads = (thread for _, process in running(stack) for thread in process.glob("task/*/schedstat"))
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
