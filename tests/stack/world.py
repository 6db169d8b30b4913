"""The emulator, the fakes and the recorder: all on loopback, with dummy credentials, and all ended on exit."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import botocore.session
from recorder import Recorder

ROOT = Path(__file__).resolve().parents[2]
REGION = "us-east-1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

T = TypeVar("T")


def wait_for(what: str, look: Callable[[], T | None], seconds: float = 90, every: float = 0.1) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {seconds:.0f} s for {what}"
        time.sleep(every)
    return found


def ask(url: str, body: object = None, method: str | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json"}, method=method)
    with DIRECT.open(request, timeout=600) as reply:
        return json.loads(reply.read() or "null")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class World(ExitStack):
    infra = ROOT / "infra"
    port: int | None = None
    """The emulator's, if it runs."""

    def start_fakes(self, programs: Path, *options: str) -> None:
        """Enough for a server."""
        self.programs = programs
        self.scratch = Path(self.enter_context(TemporaryDirectory(prefix="gavel-stack-")))
        # Nothing else is inherited, so no real credential or endpoint can reach a child.
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        fakes = self.spawn([str(programs / "gavel-fakes"), *options], env=self.env, stdout=subprocess.PIPE)
        assert fakes.stdout
        urls = json.loads(fakes.stdout.readline())
        self.github: str = urls["github"]
        self.model: str = urls["model"]

    def start(self, programs: Path, zips: Path | None, out: Path) -> None:
        self.start_fakes(programs)
        port = free_port()
        self.zips, self.port = zips, port
        self.url = f"http://127.0.0.1:{self.port}"
        self.recorder = Recorder(port)
        self.callback(self.recorder.shutdown)
        self.env |= {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        # Functions inherit the emulator's endpoint. Without the last two, it listens on every interface.
        emulator = {
            "AWS_ENDPOINT_URL": self.recorder.url,
            "GATEWAY_PORT": str(self.port),
            "BIND_HOST": "127.0.0.1",
            "IOT_MTLS_ENABLED": "0",
        }
        log = self.enter_context((out / "emulator.log").open("w"))
        program = [sys.executable, str(Path(__file__).with_name("emulator.py"))]
        self.spawn(program, env=self.env | emulator, stdout=log, stderr=log)
        wait_for("the emulator", lambda: listens(port))
        session = botocore.session.Session()
        session.set_credentials("test", "test")
        services = ("cloudformation", "dynamodb", "lambda", "logs", "secretsmanager", "sqs")
        self.aws = {name: session.create_client(name, REGION, endpoint_url=self.url) for name in services}

    def spawn(self, command: list[str], **options: Any) -> "subprocess.Popen[str]":
        """Starts a process in a group of its own, which ends with the world."""
        process = subprocess.Popen(command, text=True, start_new_session=True, **{"cwd": self.scratch, **options})

        def end() -> None:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

        self.callback(end)
        return process

    def cdk(self, *arguments: str, cwd: Path) -> None:
        command = [str(self.infra / "node_modules/.bin/cdk"), *arguments, "--no-notices"]
        env = self.env | {"CDK_DISABLE_CLI_TELEMETRY": "true", "npm_config_offline": "true"}
        process = self.spawn(command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate()[0]
        assert process.returncode == 0, f"cdk {arguments[0]} failed:\n{output}"

    def fake(self, path: str, body: object = None, method: str | None = None) -> Any:
        return ask(f"{self.github}/_fake/{path}", body, method)

    def deliver(self, **how: object) -> list[int]:
        """Sends the webhooks that are queued, and returns their statuses."""
        return [delivery["status"] for delivery in self.fake("deliver", {"port": self.port, **how})]

    def script(self, *rules: object) -> None:
        ask(f"{self.model}/_script", rules, "PUT")

    def code_reviews(self) -> list[Any]:
        return [call for call in self.model_calls() if "`code` reviewer" in call["system"]]

    def model_calls(self) -> list[Any]:
        return list(ask(f"{self.model}/_calls"))
