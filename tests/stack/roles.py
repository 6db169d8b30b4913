"""The emulator enforces no IAM, so this holds each recorded call to its function's role in the synthesized template."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from recorder import Call
from stack import Stack

ACTIONS = {"sqs:SendMessageBatch": "sqs:SendMessage", "lambda:Invoke": "lambda:InvokeFunction"}

Grant = tuple[str, str, str]
"""A function, an IAM action, and a resource as calls name it."""


def logical_id(reference: Any) -> str:
    return str(reference["Ref"] if "Ref" in reference else reference["Fn::GetAtt"][0])


def grants(stack: Stack) -> set[Grant]:
    pages = stack.world.aws["cloudformation"].get_paginator("list_stack_resources").paginate(StackName=stack.name)
    deployed = [resource for page in pages for resource in page["StackResourceSummaries"]]
    names = {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in deployed}
    resources, found = stack.template["Resources"], set()
    for function, resource in resources.items():
        if resource["Type"] != "AWS::Lambda::Function":
            continue
        [policy] = resources[logical_id(resource["Properties"]["Role"])]["Properties"]["Policies"]
        for statement in policy["PolicyDocument"]["Statement"]:
            assert statement.keys() == {"Action", "Effect", "Resource"} and statement["Effect"] == "Allow", statement
            actions = statement["Action"] if isinstance(statement["Action"], list) else [statement["Action"]]
            found |= {(names[function], action, names[logical_id(statement["Resource"])]) for action in actions}
    return found


def needed(calls: Iterable[Call]) -> set[Grant]:
    named = ((call, f"{call.service}:{call.operation}") for call in calls)
    return {(call.function, ACTIONS.get(action, action), call.resource) for call, action in named}


def every_call_is_allowed_by_its_role(stack: Stack) -> None:
    calls = stack.world.recorder.calls
    granted = {grant for deployed in Stack.made if isinstance(deployed, Stack) for grant in grants(deployed)}
    refused = needed(calls) - granted
    assert not refused, f"AWS would refuse: {sorted(refused)}"
    # Only some scenes ask for look-ups.
    callers = {call.function for call in calls} | {stack.description["functions"]["lookup"]}
    assert callers >= set(stack.description["functions"].values())

    # The same comparison refuses real calls when another function makes them, or when they ask for more.
    reviewer = stack.description["functions"]["review"]
    reads_key = next(call for call in calls if call.function.endswith("token-write"))
    mints = next(call for call in calls if call.resource.endswith("token-write"))
    stores = next(call for call in calls if call.operation == "PutItem")
    forged = [
        replace(reads_key, function=reviewer),
        replace(mints, function=reviewer),
        replace(stores, operation="Scan"),
    ]
    assert len(needed(forged) - granted) == 3

    unused = sorted(grant[:2] for grant in grants(stack) - needed(calls) if grant[1].startswith("dynamodb:"))
    print(f"    {len(calls)} calls used {len(needed(calls))} grants; table grants not used here: {unused}")
