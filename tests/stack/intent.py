"""A change must do what its description says, and the check briefs whoever reads it."""

from gate import Gate
from github import Pull, Repository
from small_teams import expect

CLAIM = "Adds range validation for ports"
CHECK = "if not 0 < port < 65536:"
INTENT = "does what it says, and you brief"


def intent_says(claim: str, status: str, reason: str, **fields: object) -> object:
    claims = [{"quote": claim, "status": status, "reason": reason}]
    answer = {"claims": claims, "undisclosed": [], "earlier_findings": [], "confidence": 0.9, "summary": "Adds Port."}
    return {"system": INTENT, "reply": {"json": answer | fields}}


def an_empty_class_under_a_full_description_is_blocked_until_the_work_is_done(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "intent")
    world.script(intent_says(CLAIM, "unmet", "The class is empty."))
    files = {"port.py": "class Port:\n    pass\n"}
    pull = Pull(repository, repository.act("open_pull", by="author", pull={"body": f"{CLAIM}."}, files=files))
    expect(pull, "failure", "The description says this, and the change doesn't do it. The class is empty.")
    assert f"- **Not met:** “{CLAIM}” The class is empty." in pull.check()["summary"]

    fixed = [{"id": "F1", "status": "fixed", "path": "port.py", "quote": ""}]
    spot = [{"path": "port.py", "line": 3, "quote": CHECK, "reason": "Port 0 is refused."}]
    world.script(intent_says(CLAIM, "met", "", earlier_findings=fixed, read_first=spot))
    done = f"class Port:\n    def __init__(self, port):\n        {CHECK}\n            raise ValueError(port)\n"
    pull.act("push", by="author", files={"port.py": done})
    expect(pull, "success", f"#### What it does\n\nAdds Port.\n\n- **Met:** “{CLAIM}”")
    assert "#### Where to look\n\n- `port.py:3`: Port 0 is refused." in pull.check()["summary"]

    gate.settle()
    assert any("class Port" in call["user"] for call in world.code_reviews())
    assert not any(CLAIM in call["system"] + call["user"] for call in world.code_reviews())

    read_so_far = len(world.code_reviews())
    world.script(intent_says("with tests", "unmet", "Nothing tests it.", earlier_findings=fixed))
    pull.act("edit", by="author", body=f"{CLAIM}, with tests.")
    expect(pull, "failure", "- **Not met:** “with tests” Nothing tests it.")
    assert len(world.code_reviews()) == read_so_far
