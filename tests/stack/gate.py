"""What the scenes need of a gate, be it a stack or a server, and the `gavel` command as its operator runs it."""

import json
import subprocess
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, ClassVar, TypeAlias

from world import World, wait_for

MODEL_KEY = "dummy-model-key"

Process: TypeAlias = "subprocess.Popen[str]"


class Gate(ABC):
    made: ClassVar[list["Gate"]] = []

    place: list[str]
    """The arguments that name it."""
    env: dict[str, str]
    """The operator's."""
    title: str
    """What the observatory calls it."""
    access: str
    """How the audit says by what right the operator acts."""
    logs_each_run: str
    """Words that are sure to be in its log."""
    alarm_of_disagreement: str
    """What it logs when `post` overrules `decide`."""

    def __init__(self, world: World, name: str, owner: str) -> None:
        self.world, self.name, self.owner = world, name, owner
        self.settings = {
            "GAVEL_ALLOWED_OWNERS": owner,
            "GAVEL_SETTLE_SECONDS": "0",
            "GITHUB_API_URL": world.github,
            "ANTHROPIC_BASE_URL": world.model,
            "OPENAI_BASE_URL": world.model,
        }
        self.printed = ""
        self.apps: list[int] = []
        Gate.made.append(self)

    def start(self, *arguments: str, key: str = MODEL_KEY) -> Process:
        env = self.env | {"USER": "operator", "ANTHROPIC_API_KEY": key}
        command = [str(self.world.programs / "gavel"), *arguments, *self.place]
        return self.world.spawn(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, process: Process, exits: int = 0, stdin: str = "") -> tuple[str, str]:
        out, err = process.communicate(stdin, timeout=180)
        self.printed += out + err
        assert process.returncode == exits, f"{process.args!r} exited {process.returncode}, not {exits}:\n{out}{err}"
        return out, err

    def run(self, *arguments: str, exits: int = 0, stdin: str = "", key: str = MODEL_KEY) -> str:
        """All that the command printed."""
        return "".join(self.finish(self.start(*arguments, key=key), exits, stdin))

    def json(self, *arguments: str, exits: int = 0) -> Any:
        return json.loads(self.finish(self.start(*arguments, "--json"), exits)[0])

    def settle(self, seconds: float = 90, **how: object) -> None:
        """Delivers webhooks until none is left and the queues are empty."""

        def is_idle() -> bool:
            # Twice, since a message can move to a queue that was just counted.
            return not any(self.world.deliver(**how) or self.depth("queue") for _ in range(2))

        wait_for("the queues to empty", is_idle, seconds, every=seconds / 360)

    @abstractmethod
    def start_setup(self, *options: str) -> Process:
        """Starts the command that creates the Apps. It prints its page's address on standard error."""

    @abstractmethod
    def finish_setup(self, setup: Process) -> str:
        """Waits until the gate is set up. Returns the steps that were printed for a person."""

    @abstractmethod
    def secret(self, name: str) -> Any: ...

    @abstractmethod
    def put_secret(self, name: str, value: object) -> None: ...

    @abstractmethod
    def refusing_secret(self, name: str) -> AbstractContextManager[None]:
        """Meanwhile, the secret can't be written."""

    @abstractmethod
    def depth(self, kind: str) -> int:
        """How many messages are in the queues, for `queue`, or in the dead-letter queues, for `dead_letters`."""

    @abstractmethod
    def send(self, stage: str, envelope: str) -> None: ...

    @abstractmethod
    def withholding(self, stage: str) -> AbstractContextManager[None]:
        """Meanwhile, the stage is given no message."""

    @abstractmethod
    def count_items(self) -> int: ...

    @abstractmethod
    def record(self, partition: str, sort: str) -> Any:
        """A stored item's JSON, or `None`."""

    @abstractmethod
    def forge_record(self, partition: str, sort: str, stored: object) -> None: ...

    @abstractmethod
    def sweep(self) -> None: ...

    @abstractmethod
    def logged(self) -> str: ...

    @abstractmethod
    def webhook(self) -> tuple[str, str]:
        """The URL on loopback that reaches it, and the host to name."""
