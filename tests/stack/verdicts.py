"""Signed webhooks go in at the public address, and computed verdicts come out on GitHub."""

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

from gate import Gate
from github import APPROVED, BLOCKED, BUG, BUG_PATH, HELD, Pull, Repository, approves_beside_blocker, searches
from install import status_of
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


def open_real(gate: Gate, name: str) -> Pull:
    repository = Repository(gate, name)
    repository.act("import", directory=clone().name, revision="HEAD^", branch="main")
    repository.act("import", directory=clone().name, revision="HEAD", branch="topic")
    return Pull(repository, repository.act("open_pull", by="author", pull={"branch": "topic"}))


def a_real_commit_is_blocked_held_or_approved(gate: Gate) -> None:
    world = gate.world
    files = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("shared/pipeline/src/*.rs"))
    lines = (ROOT / files[-1]).read_text().splitlines()
    quote = max(lines, key=len)
    world.script(approves_beside_blocker(files[-1], lines.index(quote) + 1, quote.strip()))
    pull = open_real(gate, "blocked")
    assert world.deliver(repeats=1) == [202, 202]
    pull.expect(BLOCKED)
    [comment] = pull.shown()["reviews"][0]["comments"]
    assert (comment["path"], comment["line"]) == (files[-1], lines.index(quote) + 1)
    assert '"model_verdict":"approve"' in pull.check()["text"].replace(" ", "")

    world.script({"reply": {"text": "LGTM!"}})
    open_real(gate, "garbage").expect(HELD)

    world.script()
    asked = len(world.model_calls())
    open_real(gate, "clean").expect(APPROVED)
    read = "".join(call["user"] for call in world.model_calls()[asked:])
    assert all(line in read for file in files for line in (ROOT / file).read_text().splitlines())


def a_search_finds_a_broken_caller(gate: Gate) -> None:
    """The model's finding follows only from a prompt that shows the caller, which the change tries to hide."""
    world, repository, call = gate.world, Repository(gate, "caller"), "return total(request.query)"
    base = {"src/price.py": "def total(items):\n    return sum(items)\n", "src/cart.py": f"def pay():\n    {call}\n"}
    repository.act("commit", branch="main", files=base)
    world.script(approves_beside_blocker("src/cart.py", 2, call), searches("total("))
    change = {
        "src/price.py": "def total(items, tax):\n    return sum(items) * tax\n",
        ".gitattributes": "src/cart.py export-ignore\n",
    }
    asked, fetched = len(world.code_reviews()), len(world.fake("calls"))
    pull = Pull(repository, repository.act("open_pull", by="author", files=change))
    pull.expect(BLOCKED)
    [review] = pull.shown()["reviews"]
    assert "src/cart.py" in review["body"] and call in review["body"], review["body"]
    first, *later = (each["user"] for each in world.code_reviews()[asked:])
    assert call not in first and any(call in prompt and prompt.startswith(first) for prompt in later)
    paths = [each["path"] for each in world.fake("calls")[fetched:]]
    assert sum("/_archives/" in path for path in paths) == 1 and not any("total" in path for path in paths), paths
    assert call in gate.run("explain", pull.run(), "--json")


def a_bad_or_missing_signature_stores_nothing(gate: Gate) -> None:
    world = gate.world
    repository = Repository(gate, "unsigned")
    before = gate.count_items()
    for signature in ("bad", "missing"):
        pull = repository.open(signature)
        assert world.deliver(signature=signature) == [401]
        assert (gate.depth("queue"), gate.count_items(), pull.result()) == (0, before, (None, []))


def githubs_own_example_is_understood(gate: Gate) -> None:
    pull = Repository(gate, "example").open("example")
    gate.world.deliver(drop=True)
    [examples] = [hook["examples"] for hook in json.loads(EXAMPLES.read_text()) if hook["name"] == "pull_request"]
    payload = next(example for example in examples if example["action"] == "opened" and "installation" in example)
    ids = pull.repository.ids
    payload["installation"]["id"] = ids["installation"]
    payload["repository"] |= {"id": ids["id"], "full_name": ids["name"], "default_branch": "main"}
    payload["number"] = payload["pull_request"]["number"] = pull.number
    payload["pull_request"]["head"]["sha"] = pull.shown()["head"]
    payload["pull_request"]["base"]["ref"] = "main"
    body = json.dumps(payload).encode()
    signature = hmac.new(gate.secret("webhook")["current"].encode(), body, hashlib.sha256).hexdigest()
    url, host = gate.webhook()
    headers = {
        "Host": host,
        "Content-Type": "application/json",
        "X-GitHub-Event": "pull_request",
        "X-GitHub-Delivery": "example",
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    assert status_of(urllib.request.Request(url, body, headers)) == 202
    pull.expect(APPROVED)


def post_overrules_a_forged_approval(gate: Gate) -> None:
    gate.world.script(approves_beside_blocker())
    with gate.withholding("decide"):
        pull = Repository(gate, "forged").open("forged", bug=True)
        gate.world.deliver()
        wait_for("a pending check", pull.check)
        key = f"run#{pull.run()}", "progress"

        def with_facts() -> Any:
            stored = gate.record(*key)
            return stored if stored and stored["record"]["facts"] else None

        stored = wait_for("the facts", with_facts)
        stored["record"]["decided"] = {"revision": 1, "verdict": "approve", "next": "merge", "at": 0, "summary_due": 0}
        gate.forge_record(*key, stored)
        envelope = {"version": 1, "stage": "post", "run": pull.run(), "task": "post", "payload_ref": None}
        gate.send("post", json.dumps(envelope))
        wait_for("a review", lambda: pull.shown()["reviews"])
        assert pull.result() == BLOCKED and "disagreement" in pull.check()["text"]
        wait_for("the alarm", lambda: gate.alarm_of_disagreement in gate.logged())


def a_fix_is_pushed_diagnosed_and_merged(gate: Gate) -> None:
    """Later rounds use other parts of the table, and so other grants, than a first one."""
    world, repository = gate.world, Repository(gate, "rounds")
    repository.act("commit", branch="main", files={".github/gavel.toml": "ci_doctor = true\n"})
    world.script(approves_beside_blocker())
    pull = repository.open("rounds", bug=True)
    pull.expect(BLOCKED)

    diagnosis = {"cause": "A name is undefined.", "quote": "NameError: parse", "suggested_fix": "Import it."}
    world.script({"user": "NameError", "reply": {"json": diagnosis}})
    pull.act("fail_job", name="tests", log="running\nNameError: parse\n")
    gate.settle()
    assert "A name is undefined" in pull.shown()["comments"][-1]["body"]

    fixed = {"id": "F1", "status": "fixed", "path": BUG_PATH, "quote": BUG}
    answer = {"findings": [], "earlier_findings": [fixed], "verdict": "approve", "confidence": 0.9, "summary": "Fixed."}
    world.script({"user": "F1", "reply": {"json": answer}})
    pull.act("push", by="author", files={BUG_PATH: "result = parse(request.query)\n"})
    world.deliver()
    wait_for("the approval", lambda: pull.result()[0] == "success" and pull.result()[1][-1] == "APPROVED")
    pull.act("merge")


class Crowd:
    """Pull requests, a third of them wrong. Every webhook comes twice, and one model call in five fails."""

    def __init__(self, gate: Gate, name: str) -> None:
        self.gate, self.world = gate, gate.world
        self.world.script({"every": 5, "reply": {"status": 529}}, approves_beside_blocker())
        self.repositories = [Repository(gate, f"{name}-{index}") for index in range(4)]
        self.asked, self.started = len(self.world.model_calls()), time.monotonic()
        self.pulls: dict[Pull, tuple[str, list[str]]] = {}

    def open_one(self) -> list[int]:
        """Returns the statuses of the webhooks."""
        index = len(self.pulls)
        bug = index % 3 == 0
        self.pulls[self.repositories[index % 4].open(index, bug)] = BLOCKED if bug else APPROVED
        return self.world.deliver(repeats=1)

    def expect_right_verdicts(self) -> None:
        self.gate.settle(seconds=1200, repeats=1)
        wrong = {pull.path: pull.result() for pull, expected in self.pulls.items() if pull.result() != expected}
        assert not wrong and self.gate.depth("dead_letters") == 0, wrong
        count, calls = len(self.pulls), len(self.world.model_calls()) - self.asked
        print(f"    {count} right verdicts and {count} reviews in {time.monotonic() - self.started:.0f} s")
        print(f"    every webhook came twice, and {calls // 5} of {calls} model calls failed")


def many_pull_requests_outlast_a_failing_model(gate: Gate, count: int) -> None:
    crowd = Crowd(gate, "busy")
    for _ in range(count):
        crowd.open_one()
    crowd.expect_right_verdicts()
