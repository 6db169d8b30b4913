"""A stack that is deployed to the emulator."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from gate import Gate, Process
from world import World


@dataclass(frozen=True)
class Invocation:
    function: str
    started: float
    seconds: float
    megabytes: int


class Stack(Gate):
    access = "(AWS "
    logs_each_run = "token minted"
    alarm_of_disagreement = '"VerdictDisagreements":1'

    def __init__(self, world: World, name: str, owner: str) -> None:
        super().__init__(world, name, owner)
        self.place, self.title = ["--stack", name], f"Stack {name}"
        # The API's host name is known only to the emulator, so it is reached through the recorder.
        self.env = world.env | {"http_proxy": world.recorder.url, "no_proxy": "127.0.0.1"}
        settings = {"GAVEL_STACK": name, "GAVEL_ZIPS": world.zips, **self.settings}
        context = [f"--context={key}={value}" for key, value in settings.items() if value is not None]
        out = world.scratch / f"cdk-{name}"
        world.cdk("deploy", "--require-approval=never", f"--output={out}", *context, cwd=world.infra)
        self.template = json.loads((out / f"{name}.template.json").read_text())
        self.description = self.secret("description")

    def start_setup(self, *options: str) -> Process:
        return self.start("setup", *options)

    def finish_setup(self, setup: Process) -> str:
        return self.finish(setup)[0]

    def secret(self, name: str) -> Any:
        stored = self.world.aws["secretsmanager"].get_secret_value(SecretId=f"{self.name}/{name}")
        return json.loads(stored["SecretString"])

    def put_secret(self, name: str, value: object) -> None:
        self.world.aws["secretsmanager"].put_secret_value(
            SecretId=f"{self.name}/{name}", SecretString=json.dumps(value)
        )

    @contextmanager
    def refusing_secret(self, name: str) -> Iterator[None]:
        self.world.aws["secretsmanager"].delete_secret(SecretId=f"{self.name}/{name}")
        yield
        self.world.aws["secretsmanager"].restore_secret(SecretId=f"{self.name}/{name}")

    def depth(self, kind: str) -> int:
        total = 0
        for queues in self.description["queues"].values():
            counts = self.world.aws["sqs"].get_queue_attributes(QueueUrl=queues[kind]["url"], AttributeNames=["All"])
            total += sum(int(count) for name, count in counts["Attributes"].items() if name.startswith("Approximate"))
        return total

    def send(self, stage: str, envelope: str) -> None:
        self.world.aws["sqs"].send_message(
            QueueUrl=self.description["queues"][stage]["queue"]["url"], MessageBody=envelope
        )

    @contextmanager
    def withholding(self, stage: str) -> Iterator[None]:
        functions = self.world.aws["lambda"]
        found = functions.list_event_source_mappings(FunctionName=self.description["functions"][stage])
        trigger = found["EventSourceMappings"][0]["UUID"]
        functions.update_event_source_mapping(UUID=trigger, Enabled=False)
        try:
            yield
        finally:
            functions.update_event_source_mapping(UUID=trigger, Enabled=True)

    def count_items(self) -> int:
        pages = self.world.aws["dynamodb"].get_paginator("scan").paginate(TableName=self.description["table"])
        return sum(page["Count"] for page in pages)

    def item(self, partition: str, sort: str) -> Any:
        """`sort` starts with `#` for a record, and with `+` for a counter."""
        key = {"pk": {"S": partition}, "sk": {"S": sort}}
        return self.world.aws["dynamodb"].get_item(TableName=self.description["table"], Key=key).get("Item")

    def record(self, partition: str, sort: str) -> Any:
        item = self.item(partition, f"#{sort}")
        return item and json.loads(item["data"]["B"])

    def forge_record(self, partition: str, sort: str, stored: object) -> None:
        item = self.item(partition, f"#{sort}") | {"data": {"B": json.dumps(stored).encode()}}
        self.world.aws["dynamodb"].put_item(TableName=self.description["table"], Item=item)

    def sweep(self) -> None:
        reply = self.world.aws["lambda"].invoke(FunctionName=self.description["functions"]["sweep"], Payload=b"{}")
        assert "FunctionError" not in reply, reply["Payload"].read()

    def logged(self) -> str:
        return "\n".join(line for *_, line in self.logs())

    def webhook(self) -> tuple[str, str]:
        hook = urlsplit(self.description["webhook_url"])
        return self.world.url + hook.path, hook.netloc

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
