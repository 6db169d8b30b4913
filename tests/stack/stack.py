"""One deployed stack, and the `gavel` command as its operator runs it."""

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Any, ClassVar

from world import World, wait_for

MODEL_KEY = "dummy-model-key"


@dataclass(frozen=True)
class Invocation:
    function: str
    started: float
    seconds: float
    megabytes: int


class Stack:
    deployed: ClassVar[list["Stack"]] = []

    def __init__(self, world: World, name: str, owner: str) -> None:
        self.world, self.name, self.owner = world, name, owner
        self.printed = ""
        self.apps: list[int] = []
        settings = {
            "GAVEL_STACK": name,
            "GAVEL_ZIPS": world.zips,
            "GAVEL_ALLOWED_OWNERS": owner,
            "GAVEL_SETTLE_SECONDS": 0,
            "GITHUB_API_URL": world.github,
            "ANTHROPIC_BASE_URL": world.model,
            "OPENAI_BASE_URL": world.model,
        }
        context = [f"--context={key}={value}" for key, value in settings.items() if value is not None]
        out = world.scratch / f"cdk-{name}"
        world.cdk("deploy", "--require-approval=never", f"--output={out}", *context, cwd=world.infra)
        self.template = json.loads((out / f"{name}.template.json").read_text())
        self.description = self.secret("description")
        Stack.deployed.append(self)

    def secret(self, name: str) -> Any:
        stored = self.world.aws["secretsmanager"].get_secret_value(SecretId=f"{self.name}/{name}")
        return json.loads(stored["SecretString"])

    def start(self, *arguments: str, key: str = MODEL_KEY) -> "subprocess.Popen[str]":
        # The API's host name is known only to the emulator, so it is reached through the recorder.
        env = self.world.env | {"http_proxy": self.world.recorder.url, "no_proxy": "127.0.0.1"}
        env |= {"USER": "operator", "ANTHROPIC_API_KEY": key}
        command = [str(self.world.programs / "gavel"), *arguments, "--stack", self.name]
        return self.world.spawn(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, process: "subprocess.Popen[str]", exits: int = 0, stdin: str = "") -> tuple[str, str]:
        out, err = process.communicate(stdin, timeout=180)
        self.printed += out + err
        assert process.returncode == exits, f"{process.args!r} exited {process.returncode}, not {exits}:\n{out}{err}"
        return out, err

    def run(self, *arguments: str, exits: int = 0, stdin: str = "", key: str = MODEL_KEY) -> str:
        """All that the command printed."""
        return "".join(self.finish(self.start(*arguments, key=key), exits, stdin))

    def json(self, *arguments: str, exits: int = 0) -> Any:
        return json.loads(self.finish(self.start(*arguments, "--json"), exits)[0])

    def depth(self, kind: str) -> int:
        """How many messages are in the queues, for `queue`, or in the dead-letter queues, for `dead_letters`."""
        total = 0
        for queues in self.description["queues"].values():
            counts = self.world.aws["sqs"].get_queue_attributes(QueueUrl=queues[kind]["url"], AttributeNames=["All"])
            total += sum(int(count) for name, count in counts["Attributes"].items() if name.startswith("Approximate"))
        return total

    def settle(self, seconds: float = 90, **how: object) -> None:
        """Delivers webhooks until none is left and the queues are empty."""

        def is_idle() -> bool:
            # Twice, since a message can move to a queue that was just counted.
            return not any(self.world.deliver(**how) or self.depth("queue") for _ in range(2))

        wait_for("the queues to empty", is_idle, seconds, every=seconds / 360)

    def set_trigger(self, stage: str, enabled: bool) -> None:
        functions = self.world.aws["lambda"]
        found = functions.list_event_source_mappings(FunctionName=self.description["functions"][stage])
        functions.update_event_source_mapping(UUID=found["EventSourceMappings"][0]["UUID"], Enabled=enabled)

    def logs(self, since: float = 0) -> list[tuple[str, float, str]]:
        """Each line that a function has logged, with the function and the end of its invocation."""
        lines = []
        for name, function in self.description["functions"].items():
            pages = self.world.aws["logs"].get_paginator("filter_log_events")
            for page in pages.paginate(logGroupName=f"/aws/lambda/{function}", startTime=int(since * 1000)):
                lines += [(name, event["timestamp"] / 1000, event["message"]) for event in page["events"]]
        return lines

    def invocations(self, since: float) -> list[Invocation]:
        found = []
        for function, ended, line in self.logs(since):
            if report := re.match(r"REPORT .*?\tDuration: ([\d.]+) ms.*Memory Size: (\d+)", line):
                seconds = float(report[1]) / 1000
                found.append(Invocation(function, ended - seconds, seconds, int(report[2])))
        return sorted(found, key=lambda invocation: invocation.started)
