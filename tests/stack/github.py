"""Repositories and pull requests on the fake GitHub, and what a model may say of them."""

from dataclasses import dataclass
from typing import Any

from gate import Gate

APPROVED = ("success", ["APPROVED"])
BLOCKED = ("failure", ["CHANGES_REQUESTED"])
HELD = ("action_required", ["COMMENTED"])

BUG_PATH = "src/handler.py"
BUG = "result = eval(request.query)"


def approves_beside_blocker(path: str = BUG_PATH, line: int = 1, quote: str = BUG, severity: str = "high") -> object:
    finding = {
        "severity": severity,
        "category": "implementation",
        "in_scope": True,
        "path": path,
        "line": line,
        "quote": quote,
        "cited_principle": "builtin#correctness",
        "description": "This line is wrong.",
        "suggested_fix": "Remove it.",
    }
    answer = {"findings": [finding], "verdict": "approve", "confidence": 0.9, "summary": "Fine by me."}
    return {"user": quote, "reply": {"json": answer}}


def searches(*texts: str) -> dict[str, object]:
    """A rule that answers the `code` reviewer with these searches. Rules for what they find go before it."""
    look_ups = [{"kind": "search", "text": text, "path": None, "from_line": None, "to_line": None} for text in texts]
    answer = {"look_ups": look_ups, "findings": [], "verdict": "abstain", "confidence": 0, "summary": ""}
    return {"system": "`code` reviewer", "reply": {"json": answer}}


class Repository:
    def __init__(self, gate: Gate, name: str) -> None:
        self.gate, self.name = gate, f"{gate.owner}/{name}"
        self.ids = self.act("create")
        if gate.apps:
            self.require_check()

    def act(self, act: str, **fields: object) -> Any:
        return self.gate.world.fake(f"repos/{self.name}", {"act": act, **fields})

    def require_check(self) -> None:
        self.act("require_check", branch="main", name="gavel", app_id=self.gate.apps[0])

    def open(self, mark: object, bug: bool = False) -> "Pull":
        """`mark` makes the change unlike any other, so that no answer is remembered for it."""
        first = BUG if bug else "result = parse(request.query)"
        return Pull(self, self.act("open_pull", by="author", files={BUG_PATH: f"{first}\nmark = '{mark}'\n"}))


@dataclass(frozen=True)
class Pull:
    repository: Repository
    number: int

    @property
    def path(self) -> str:
        return f"repos/{self.repository.name}/{self.number}"

    def act(self, act: str, **fields: object) -> Any:
        return self.repository.gate.world.fake(self.path, {"act": act, **fields})

    def shown(self) -> Any:
        return self.repository.gate.world.fake(self.path)

    def check(self) -> Any:
        return self.shown()["checks"].get("gavel", {})

    def run(self) -> str:
        return str(self.check()["external_id"].partition(":")[0])

    def result(self) -> tuple[str | None, list[str]]:
        """The check's conclusion, and the state of every review."""
        return self.check().get("conclusion"), [review["state"] for review in self.shown()["reviews"]]

    def expect(self, result: tuple[str, list[str]]) -> None:
        self.repository.gate.settle()
        assert self.result() == result, f"{self.path} is {self.result()}, not {result}:\n{self.check().get('summary')}"
