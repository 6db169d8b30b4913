"""The functions as processes: how soon they start, and what those under the emulator have used."""

import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from zipfile import ZipFile

from stack import Stack

STARTS = 21


def start_seconds(stack: Stack, release: Path, name: str) -> float:
    """From starting the process, with its deployed variables, until it asks Lambda's runtime API for an event."""
    function = stack.description["functions"][name]
    deployed = stack.world.aws["lambda"].get_function_configuration(FunctionName=function)
    with ZipFile(release / f"lambda/gavel-{name.partition('-')[0]}/bootstrap.zip") as packed:
        program = Path(packed.extract("bootstrap", stack.world.scratch / name))
    program.chmod(0o700)

    def once() -> float:
        with socket.create_server(("127.0.0.1", 0)) as runtime:
            runtime.settimeout(10)
            env = stack.world.env | deployed["Environment"]["Variables"]
            env |= {
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{runtime.getsockname()[1]}",
                "AWS_LAMBDA_FUNCTION_NAME": function,
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(deployed["MemorySize"]),
                "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            }
            started = time.perf_counter()
            with subprocess.Popen([program], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                try:
                    with runtime.accept()[0] as connection:
                        request = connection.recv(4096)
                        seconds = time.perf_counter() - started
                finally:
                    process.kill()
        assert request.startswith(b"GET /2018-06-01/runtime/invocation/next"), request
        return seconds

    return median(once() for _ in range(STARTS))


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
