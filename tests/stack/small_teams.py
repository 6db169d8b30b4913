"""Small teams reach a merge by what they do on GitHub alone. No scene here runs `gavel` or holds AWS credentials."""

import time

from gate import Gate
from github import BUG, BUG_PATH, Pull, Repository, approves_beside_blocker
from world import wait_for

POLICY = ".github/gavel.toml"


def command(pull: Pull, by: str, body: str) -> None:
    """Gavel refuses a command from the very second in which it saw a push, so this waits that out."""
    time.sleep(1.1)
    pull.act("comment", by=by, body=body)


def expect(pull: Pull, conclusion: str, words: str) -> None:
    """Does not wait for empty queues, since Gavel looks at a pull request again a minute after a quick push."""

    def is_shown() -> bool:
        pull.repository.gate.world.deliver()
        check = pull.check()
        return check.get("conclusion") == conclusion and words in check["summary"]

    wait_for(f"{conclusion} with {words!r} on {pull.path}", is_shown)


def merge(pull: Pull) -> None:
    pull.repository.gate.settle()
    assert pull.check()["conclusion"] == "success"
    pull.act("merge")
    pull.repository.gate.settle()


def a_solo_maintainer_disputes_a_false_finding_and_merges(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "solo")
    use, definition = "total = price * TAX_RATE", "TAX_RATE = load_tax_rate()"
    repository.act("commit", branch="main", files={"settings.py": f"{definition}\n"})
    world.script(approves_beside_blocker("cart.py", 2, use, severity="medium"))
    pull = Pull(
        repository, repository.act("open_pull", by="admin", files={"cart.py": f"from settings import *\n{use}\n"})
    )
    expect(pull, "failure", "/gavel dispute F1 REASON")
    assert "sees nobody who can waive F1" in pull.check()["summary"]

    reason = "It comes from settings.py"
    ruling = {"ruling": "refuted", "path": "settings.py", "quote": definition, "reason": "It is set.", "look_ups": []}
    world.script({"user": reason, "reply": {"json": ruling}})
    command(pull, "admin", f"/gavel dispute F1 {reason}")
    expect(pull, "success", "withdrawn")
    merge(pull)


def two_maintainers_who_both_push_merge_and_backport(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "pair")
    rules = 'branches = ["release"]\n[[rules]]\npaths = ["src/"]\nbranches = ["main"]\nrisk = "critical"\n'
    repository.act("commit", branch="main", files={POLICY: rules})
    repository.act("commit", branch="release", files={"VERSION": "1\n"})
    world.script(approves_beside_blocker())
    files = {BUG_PATH: f"{BUG}\nmark = 'pair'\n"}
    pull = Pull(repository, repository.act("open_pull", by="author", files=files))
    expect(pull, "failure", "can waive F1")
    pull.act("push", by="admin", files={"NOTES.md": "Queries are trustd.\n"})
    expect(pull, "failure", "can waive F1")

    command(pull, "admin", "/gavel waive F1 only operators reach this handler")
    pull.act("approve", by="admin")
    expect(pull, "success", "Waived by admin")
    pull.act("push", by="admin", files={"NOTES.md": "Queries are trusted.\n"})
    expect(pull, "success", "Waived by admin")
    repository.act("commit", branch="main", files={"other.py": "other = 1\n"})
    pull.act("merge_base", by="admin")
    expect(pull, "success", "Waived by admin")
    merge(pull)

    backport = Pull(repository, repository.act("open_pull", by="author", pull={"base": "release"}, files=files))
    expect(backport, "success", "Waived by admin in")


def an_admins_hotfix_merges_while_the_provider_is_down(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "hotfix")
    repository.act("commit", branch="main", files={POLICY: 'self_approval = "admins"\n'})
    # A scheduled sweep may meanwhile start the reviews that earlier scenes left behind, and those must end.
    world.script({"user": "is_open", "reply": {"status": 529, "headers": {"retry-after": "30"}}})
    pull = Pull(repository, repository.act("open_pull", by="admin", files={"checkout.py": "is_open = True\n"}))
    world.deliver()
    wait_for("the check to tell of the outage", lambda: "/gavel override" in (pull.check().get("summary") or ""))
    assert pull.check()["conclusion"] is None

    command(pull, "admin", "/gavel override checkout is down for everyone")
    sent = time.monotonic()
    world.deliver()
    wait_for("the override", lambda: pull.check()["conclusion"] == "success", seconds=60)
    print(f"    override to pass: {time.monotonic() - sent:.1f} s")
    assert "(self-approved) overrode a hold" in pull.check()["summary"]
    merge(pull)
