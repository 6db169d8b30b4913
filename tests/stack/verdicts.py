"""Signed webhooks go in at the API, and computed verdicts come out on GitHub."""

import functools
import hashlib
import hmac
import json
import shutil
import subprocess
import tempfile
import time
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from github import APPROVED, BLOCKED, BUG, BUG_PATH, HELD, Pull, Repository, approves_beside_blocker, searches
from install import status_of
from stack import Stack
from world import ROOT, wait_for

EXAMPLES = ROOT / "tests/contracts/node_modules/@octokit/webhooks-examples/api.github.com/index.json"


@functools.cache
def clone() -> tempfile.TemporaryDirectory[str]:
    """A repository whose last commit adds this project's pipeline crate. It needs none of the project's history."""
    directory = tempfile.TemporaryDirectory()
    shutil.copy(ROOT / "Cargo.toml", directory.name)
    shutil.copytree(ROOT / "shared/pipeline", f"{directory.name}/shared/pipeline")
    git = ["git", "-C", directory.name, "-c", "user.name=author", "-c", "user.email=author@example.com"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    for path in ["Cargo.toml", "shared"]:
        subprocess.run([*git, "add", path], check=True)
        subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message", f"Add {path}"], check=True)
    return directory


def open_real(stack: Stack, name: str) -> Pull:
    repository = Repository(stack, name)
    repository.act("import", directory=clone().name, revision="HEAD^", branch="main")
    repository.act("import", directory=clone().name, revision="HEAD", branch="topic")
    return Pull(repository, repository.act("open_pull", by="author", pull={"branch": "topic"}))


def a_real_commit_is_blocked_held_or_approved(stack: Stack) -> None:
    world = stack.world
    files = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("shared/pipeline/src/*.rs"))
    lines = (ROOT / files[-1]).read_text().splitlines()
    quote = max(lines, key=len)
    world.script(approves_beside_blocker(files[-1], lines.index(quote) + 1, quote.strip()))
    pull = open_real(stack, "blocked")
    assert world.deliver(repeats=1) == [202, 202]
    pull.expect(BLOCKED)
    [comment] = pull.shown()["reviews"][0]["comments"]
    assert (comment["path"], comment["line"]) == (files[-1], lines.index(quote) + 1)
    assert '"model_verdict":"approve"' in pull.check()["text"].replace(" ", "")

    world.script({"reply": {"text": "LGTM!"}})
    open_real(stack, "garbage").expect(HELD)

    world.script()
    asked = len(world.model_calls())
    open_real(stack, "clean").expect(APPROVED)
    read = "".join(call["user"] for call in world.model_calls()[asked:])
    assert all(line in read for file in files for line in (ROOT / file).read_text().splitlines())


def a_search_finds_a_broken_caller(stack: Stack) -> None:
    """The model's finding follows only from a prompt that shows the caller, which the change tries to hide."""
    world, repository, call = stack.world, Repository(stack, "caller"), "return total(request.query)"
    base = {"src/price.py": "def total(items):\n    return sum(items)\n", "src/cart.py": f"def pay():\n    {call}\n"}
    repository.act("commit", branch="main", files=base)
    world.script(approves_beside_blocker("src/cart.py", 2, call), searches("total("))
    change = {
        "src/price.py": "def total(items, tax):\n    return sum(items) * tax\n",
        ".gitattributes": "src/cart.py export-ignore\n",
    }
    asked, fetched = len(world.model_calls()), len(world.fake("calls"))
    pull = Pull(repository, repository.act("open_pull", by="author", files=change))
    pull.expect(BLOCKED)
    [review] = pull.shown()["reviews"]
    assert "src/cart.py" in review["body"] and call in review["body"], review["body"]
    first, *later = (each["user"] for each in world.model_calls()[asked:] if each["structured"])
    assert call not in first and any(call in prompt and prompt.startswith(first) for prompt in later)
    paths = [each["path"] for each in world.fake("calls")[fetched:]]
    assert sum("/_archives/" in path for path in paths) == 1 and not any("total" in path for path in paths), paths
    assert call in stack.run("explain", pull.run(), "--json")


def an_ordinary_run_is_timed(stack: Stack) -> None:
    """Its calls and invocations are the ones to price a run from."""
    pull = open_real(stack, "ordinary")
    sent = time.time()
    stack.world.deliver()
    pull.expect(APPROVED)
    verdict = pull.check()["completed"] / 1000
    invocations = stack.invocations(sent)
    calls = [call for call in stack.world.recorder.calls if call.started >= sent]
    running = covered([(one.started, one.seconds) for one in invocations], verdict)
    in_aws = covered([(call.started, call.seconds) for call in calls if call.operation != "Invoke"], verdict)
    print(f"    webhook to verdict: {verdict - sent:.2f} s, with unoptimised builds and an instant model")
    print(f"      {running - in_aws:.2f} s the functions' own, with their calls to the fakes")
    print(f"      {in_aws:.2f} s with a call in the emulator, {verdict - sent - running:.2f} s between functions")
    print(f"    the whole run: {len(invocations)} invocations, {len(calls)} AWS calls")


def covered(spans: list[tuple[float, float]], until: float) -> float:
    """For how long, before `until`, at least one of the spans lasted. Each is a start and a length."""
    total = reached = 0.0
    for start, seconds in sorted(spans):
        end = min(start + seconds, until)
        total, reached = total + max(0, end - max(reached, start)), max(reached, end)
    return total


def a_bad_or_missing_signature_stores_nothing(stack: Stack) -> None:
    world = stack.world
    repository = Repository(stack, "unsigned")

    def items() -> int:
        pages = world.aws["dynamodb"].get_paginator("scan").paginate(TableName=stack.description["table"])
        return sum(page["Count"] for page in pages)

    before = items()
    for signature in ("bad", "missing"):
        pull = repository.open(signature)
        assert world.deliver(signature=signature) == [401]
        assert (stack.depth("queue"), items(), pull.result()) == (0, before, (None, []))


def githubs_own_example_is_understood(stack: Stack) -> None:
    pull = Repository(stack, "example").open("example")
    stack.world.deliver(drop=True)
    [examples] = [hook["examples"] for hook in json.loads(EXAMPLES.read_text()) if hook["name"] == "pull_request"]
    payload = next(example for example in examples if example["action"] == "opened" and "installation" in example)
    ids = pull.repository.ids
    payload["installation"]["id"] = ids["installation"]
    payload["repository"] |= {"id": ids["id"], "full_name": ids["name"], "default_branch": "main"}
    payload["number"] = payload["pull_request"]["number"] = pull.number
    payload["pull_request"]["head"]["sha"] = pull.shown()["head"]
    payload["pull_request"]["base"]["ref"] = "main"
    body = json.dumps(payload).encode()
    signature = hmac.new(stack.secret("webhook")["current"].encode(), body, hashlib.sha256).hexdigest()
    hook = urlsplit(stack.description["webhook_url"])
    headers = {
        "Host": hook.netloc,
        "Content-Type": "application/json",
        "X-GitHub-Event": "pull_request",
        "X-GitHub-Delivery": "example",
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    assert status_of(urllib.request.Request(stack.world.url + hook.path, body, headers)) == 202
    pull.expect(APPROVED)


def post_overrules_a_forged_approval(stack: Stack) -> None:
    world, table = stack.world, stack.description["table"]
    world.script(approves_beside_blocker())
    stack.set_trigger("decide", enabled=False)
    try:
        pull = Repository(stack, "forged").open("forged", bug=True)
        world.deliver()
        wait_for("a pending check", pull.check)
        key = {"pk": {"S": f"run#{pull.run()}"}, "sk": {"S": "#progress"}}

        def with_facts() -> Any:
            item = world.aws["dynamodb"].get_item(TableName=table, Key=key).get("Item")
            return item if item and json.loads(item["data"]["B"])["record"]["facts"] else None

        item = wait_for("the facts", with_facts)
        stored = json.loads(item["data"]["B"])
        forged = {"revision": 1, "verdict": "approve", "next": "merge", "at": 0, "summary_due": 0}
        stored["record"]["decided"] = forged
        world.aws["dynamodb"].put_item(TableName=table, Item=item | {"data": {"B": json.dumps(stored).encode()}})
        envelope = {"version": 1, "stage": "post", "run": pull.run(), "task": "post", "payload_ref": None}
        queue = stack.description["queues"]["post"]["queue"]["url"]
        world.aws["sqs"].send_message(QueueUrl=queue, MessageBody=json.dumps(envelope))
        wait_for("a review", lambda: pull.shown()["reviews"])
        assert pull.result() == BLOCKED and "disagreement" in pull.check()["text"]
        wait_for("the alarm's metric", lambda: any('"VerdictDisagreements":1' in line for *_, line in stack.logs()))
    finally:
        stack.set_trigger("decide", enabled=True)


def a_fix_is_pushed_diagnosed_and_merged(stack: Stack) -> None:
    """Later rounds use other parts of the table, and so other grants, than a first one."""
    world, repository = stack.world, Repository(stack, "rounds")
    repository.act("commit", branch="main", files={".github/gavel.toml": "ci_doctor = true\n"})
    world.script(approves_beside_blocker())
    pull = repository.open("rounds", bug=True)
    pull.expect(BLOCKED)

    diagnosis = {"cause": "A name is undefined.", "quote": "NameError: parse", "suggested_fix": "Import it."}
    world.script({"user": "NameError", "reply": {"json": diagnosis}})
    pull.act("fail_job", name="tests", log="running\nNameError: parse\n")
    stack.settle()
    assert "A name is undefined" in pull.shown()["comments"][-1]["body"]

    fixed = {"id": "F1", "status": "fixed", "path": BUG_PATH, "quote": BUG}
    answer = {"findings": [], "earlier_findings": [fixed], "verdict": "approve", "confidence": 0.9, "summary": "Fixed."}
    world.script({"user": "F1", "reply": {"json": answer}})
    pull.act("push", by="author", files={BUG_PATH: "result = parse(request.query)\n"})
    world.deliver()
    wait_for("the approval", lambda: pull.result()[0] == "success" and pull.result()[1][-1] == "APPROVED")
    pull.act("merge")


def many_pull_requests_outlast_a_failing_model(stack: Stack, count: int) -> None:
    world = stack.world
    world.script({"every": 5, "reply": {"status": 529}}, approves_beside_blocker())
    repositories = [Repository(stack, f"busy-{index}") for index in range(4)]
    asked, started, pulls = len(world.model_calls()), time.monotonic(), {}
    for index in range(count):
        bug = index % 3 == 0
        pulls[repositories[index % 4].open(index, bug)] = BLOCKED if bug else APPROVED
        world.deliver(repeats=1)
    stack.settle(seconds=1200, repeats=1)
    wrong = {pull.path: pull.result() for pull, expected in pulls.items() if pull.result() != expected}
    assert not wrong and stack.depth("dead_letters") == 0, wrong
    calls = len(world.model_calls()) - asked
    print(f"    {count} right verdicts and {count} reviews in {time.monotonic() - started:.0f} s")
    print(f"    every webhook came twice, and {calls // 5} of {calls} model calls failed")
