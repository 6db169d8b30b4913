"""A coding agent gets its own pull request through the gate, with no person."""

import json
import subprocess
from typing import Any

from gate import Gate
from github import BUG, BUG_PATH, Pull, Repository
from small_teams import POLICY, command, expect

AGENT = "claude[bot]"


def start_waiting(pull: Pull) -> "subprocess.Popen[str]":
    """`gavel wait --ci` as the agent runs it: with a GitHub token, and nothing of AWS."""
    world = pull.repository.gate.world
    env = {name: world.env[name] for name in ("PATH", "HOME")}
    env |= {"GITHUB_API_URL": world.github, "GITHUB_TOKEN": world.fake("users/author/token", {})}
    address = f"{pull.repository.name}#{pull.number}"
    arguments = [str(world.programs / "gavel"), "wait", "--pr", address, "--ci", "--json", "--timeout", "120"]
    return world.spawn(arguments, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def report(pull: Pull, waiting: "subprocess.Popen[str]", exits: int) -> Any:
    return json.loads(pull.repository.gate.finish(waiting, exits)[0])


def finding(severity: str, path: str, quote: str) -> dict[str, object]:
    place = {"path": path, "line": 1, "quote": quote, "in_scope": True, "cited_principle": "builtin#correctness"}
    return place | {"severity": severity, "category": "implementation", "description": "This line is wrong."}


def answer(shown: str, **fields: object) -> object:
    approval: dict[str, object] = {"findings": [], "verdict": "approve", "confidence": 0.9, "summary": "Fine."}
    return {"user": shown, "reply": {"json": approval | fields}}


def a_bots_pull_request_goes_from_blocked_to_green_with_no_person(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "agent")
    use, definition = "total = price * VAT_RATE", "VAT_RATE = load_vat_rate()"
    repository.act("commit", branch="main", files={POLICY: 'mention = "@claude"\n', "rates.py": f"{definition}\n"})
    repository.act("require_check", branch="main", name="tests")
    world.script(answer(use, findings=[finding("high", BUG_PATH, BUG), finding("medium", "src/vat.py", use)]))
    files = {BUG_PATH: f"{BUG}\nmark = 'agent'\n", "src/vat.py": f"{use}\n"}
    pull = Pull(repository, repository.act("open_pull", by=AGENT, files=files))
    expect(pull, "failure", "/gavel dispute")
    blocked = report(pull, start_waiting(pull), exits=1)
    ids = {one["path"]: one["id"] for one in blocked["findings"]}
    assert (blocked["next"], len(ids)) == ("rework", 2), blocked

    real, false = ids[BUG_PATH], ids["src/vat.py"]
    said = [{"id": real, "status": "fixed", "path": BUG_PATH}, {"id": false, "status": "open", "path": "", "quote": ""}]
    world.script(answer("parse(request.query)", earlier_findings=said))
    pull.act("push", by=AGENT, files={BUG_PATH: "result = parse(request.query)\nmark = 'agent'\n"})
    expect(pull, "failure", "1 fixed")

    reason = "It comes from rates.py"
    ruling = {"ruling": "refuted", "path": "rates.py", "quote": definition, "reason": "It is set.", "look_ups": []}
    world.script({"user": reason, "reply": {"json": ruling}})
    command(pull, AGENT, f"/gavel dispute {false} {reason}")
    expect(pull, "success", "withdrawn")

    pull.act("set_status", by="ci[bot]", context="tests", state="failure")
    red = report(pull, start_waiting(pull), exits=1)
    assert (red["next"], red["reasons"][0]["code"]) == ("rework", "failed_check"), red
    pull.act("set_status", by="ci[bot]", context="tests", state="pending")
    waiting = start_waiting(pull)
    assert waiting.stderr and "tests" in waiting.stderr.readline()
    pull.act("set_status", by="ci[bot]", context="tests", state="success")
    assert report(pull, waiting, exits=0)["next"] == "merge"
    shown = pull.shown()
    assert all(one["author"].endswith("[bot]") for one in shown["comments"] + shown["reviews"])
