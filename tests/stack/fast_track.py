"""The check decides which changes need a person, and says so in one line."""

from gate import Gate
from github import Pull, Repository
from small_teams import POLICY, expect, merge

RULES = 'approvals = 1\n[[fast_track]]\npaths = ["/ui/"]\nmax_lines = 50\n'


def a_small_clean_change_needs_no_person_and_any_other_waits_for_one(gate: Gate) -> None:
    repository = Repository(gate, "fast")
    repository.act("commit", branch="main", files={POLICY: RULES})
    pull = Pull(repository, repository.act("open_pull", by="author", files={"ui/button.py": "draw('fast')\n"}))
    expect(pull, "success", "**Needs no person:** it is clean, and fits entry 1 of `fast_track`.")
    assert '"fast_track":{"eligible":true' in pull.check()["text"]

    pull.act("push", by="author", files={"billing.py": "charge('fast')\n"})
    line = (
        "**Needs a person:** the pull request needs 1 approval, since it fits no entry of `fast_track` (billing.py is "
        "outside the paths). A maintainer who did not write that code can approve the pull request."
    )
    expect(pull, "action_required", line)
    assert pull.check()["title"] == "On hold: the pull request needs 1 approval"

    pull.act("request_changes", by="admin", body="Charge only once.")
    expect(pull, "action_required", "**Needs a person:** admin requested changes.")
    pull.act("approve", by="admin")
    expect(pull, "success", "**Needs no person:** it is approved by `admin`.")
    merge(pull)
