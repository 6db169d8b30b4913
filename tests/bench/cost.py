"""Prices counted work at us-east-1's list prices, with no free tier. Where a size is unsure, it is rounded up."""

import time
from collections import Counter
from dataclasses import dataclass
from math import ceil

from figures import judged, table
from recorder import Call
from stack import Invocation, Stack

STARTED = time.time()
GB = 1 << 30
MODEL_WAIT_SECONDS = 60
MEGABYTES_PER_CORE = 1769
SECONDS_A_MONTH = 30 * 24 * 3600
GITHUB_WAIT_SECONDS = 3
"""What `lookup` is taken to wait for a listing and an archive, which the fake GitHub serves at once."""
LOOKUP_EXTRA_DISK_GB = 4.5
ITEM_OVERHEAD_BYTES = 100
POLLS_A_MONTH = 5 * SECONDS_A_MONTH // 20
"""Lambda keeps five pollers on an idle queue, each waiting 20 seconds."""

DOLLARS = {
    "API requests": 1.00e-6,
    "Lambda requests": 0.20e-6,
    "Lambda GB-seconds, working": 0.0000166667,
    "Lambda GB-seconds, waiting for models": 0.0000166667,
    "Lambda GB-seconds, waiting for GitHub": 0.0000166667,
    "Lambda GB-seconds of extra disk": 0.0000000309,
    "SQS requests": 0.40e-6,
    "DynamoDB write units": 0.625e-6,
    "DynamoDB read units": 0.125e-6,
    "Secrets Manager calls": 5e-6,
    # The table's price and its backups'.
    "KB-months stored, until they expire": (0.25 + 0.20) * 1024 / GB,
    "KB logged": 0.53 * 1024 / GB,
    "KB sent to models": 0.09 * 1024 / GB,
    "Secrets": 0.40,
    "Alarms": 0.10,
    "Metrics": 0.30,
}


@dataclass(frozen=True)
class Work:
    started: float
    calls: list[Call]
    invocations: list[Invocation]
    logged: list[str]
    cpu_seconds: float
    byte_months: float


def byte_months(stack: Stack) -> float:
    """What the table holds, times how long it will be kept."""
    total = 0.0
    for page in stack.world.aws["dynamodb"].get_paginator("scan").paginate(TableName=stack.description["table"]):
        for item in page["Items"]:
            size = sum(len(name) + len(value) for name, typed in item.items() for value in typed.values())
            total += (size + ITEM_OVERHEAD_BYTES) * (int(item["expires"]["N"]) - STARTED) / SECONDS_A_MONTH
    return total


def counted(stack: Stack, work: Work) -> dict[str, float]:
    """A request's size stands for its item's, though base64 and JSON make it larger."""
    units: dict[str, float] = dict.fromkeys(DOLLARS, 0)
    for call in work.calls:
        if call.operation in ("GetItem", "Query"):
            units["DynamoDB read units"] += ceil(call.reply_bytes / 4096)
        elif call.service == "dynamodb":
            units["DynamoDB write units"] += ceil(call.request_bytes / 1024)
        elif call.service != "lambda":
            units[{"sqs": "SQS requests", "secretsmanager": "Secrets Manager calls"}[call.service]] += 1
    invoked = Counter(invocation.function for invocation in work.invocations)
    units["API requests"] = invoked["intake"]
    units["Lambda requests"] = invoked.total()
    # Lambda receives and deletes each batch.
    units["SQS requests"] += 2 * sum(invoked[stage] for stage in stack.description["queues"])
    # A small function gets a small share of a core, so CPU time is charged again as a whole core's memory.
    elapsed = sum(invocation.seconds * invocation.megabytes for invocation in work.invocations)
    units["Lambda GB-seconds, working"] = (elapsed + work.cpu_seconds * MEGABYTES_PER_CORE) / 1024
    units["KB-months stored, until they expire"] = work.byte_months / 1024
    units["KB logged"] = sum(map(len, work.logged)) / 1024
    return units


def bill(title: str, units: dict[str, float], decimals: int, target: float) -> None:
    dollars = {part: count * DOLLARS[part] for part, count in units.items() if count}
    rows = [[part, f"{round(units[part], 1):,.10g}", f"{each:.{decimals}f}"] for part, each in dollars.items()]
    total = sum(dollars.values())
    rows.append([f"Total; the target is under ${target}", "", judged(f"{total:.{decimals}f}", total < target)])
    table(title, ["Part", "Count", "Dollars"], rows)


def of_run(stack: Stack, work: Work, model_calls: list[dict[str, str]]) -> None:
    units = counted(stack, work)
    size = {invocation.function: invocation.megabytes for invocation in work.invocations}
    waiting = sum(size["review" if call["structured"] else "decide"] for call in model_calls)
    units["Lambda GB-seconds, waiting for models"] = waiting / 1024 * MODEL_WAIT_SECONDS
    units["KB sent to models"] = sum(len(call["system"] + call["user"]) for call in model_calls) / 1024
    look_ups = [
        invocation.seconds + GITHUB_WAIT_SECONDS for invocation in work.invocations if invocation.function == "lookup"
    ]
    if not look_ups:
        bill("AWS cost of an ordinary run", units, 6, 0.001)
        return
    units["Lambda GB-seconds, waiting for GitHub"] = len(look_ups) * GITHUB_WAIT_SECONDS * size["lookup"] / 1024
    units["Lambda GB-seconds of extra disk"] = sum(look_ups) * LOOKUP_EXTRA_DISK_GB
    bill("AWS cost of an ordinary run with one batch of look-ups", units, 6, 0.002)


def of_idle_month(stack: Stack, sweep: Work) -> None:
    resources = Counter(resource["Type"] for resource in stack.template["Resources"].values())
    units = {part: count * SECONDS_A_MONTH / 300 for part, count in counted(stack, sweep).items()}
    units["SQS requests"] += POLLS_A_MONTH * resources["AWS::Lambda::EventSourceMapping"]
    units["Secrets"] = resources["AWS::SecretsManager::Secret"]
    units["Alarms"] = resources["AWS::CloudWatch::Alarm"]
    units["Metrics"] = sum('"CloudWatchMetrics"' in line for line in sweep.logged)
    # Five minutes apart, no sweep finds its secret still cached.
    units["Secrets Manager calls"] = SECONDS_A_MONTH / 300
    bill("AWS cost of an idle month", units, 2, 5)
