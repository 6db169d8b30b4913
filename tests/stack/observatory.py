"""The observatory's page in Chromium, over a running gate. tests/observatory/stack.ts says what it must show."""

import subprocess

from gate import Gate
from github import APPROVED, BLOCKED, BUG, BUG_PATH, Pull, Repository, approves_beside_blocker
from world import ROOT


def the_observatory_shows_merged_closed_and_open_pull_requests(gate: Gate) -> None:
    other = "limit = int(request.limit)"
    gate.world.script(approves_beside_blocker(), approves_beside_blocker("limit.py", 1, other))
    repository = Repository(gate, "observed")
    merged = repository.open("observed")
    closed = Pull(repository, repository.act("open_pull", by="author", files={BUG_PATH: f"{BUG}\n"}))
    still_open = Pull(repository, repository.act("open_pull", by="author", files={"limit.py": f"{other}\n"}))
    for pull, result in ((merged, APPROVED), (closed, BLOCKED), (still_open, BLOCKED)):
        pull.expect(result)
    closed.act("close")
    merged.act("merge")
    gate.settle()

    observatory = gate.start("observe")
    try:
        assert observatory.stdout
        url = observatory.stdout.readline().strip()
        browser = subprocess.run(
            [ROOT / "tests/observatory.sh", url, repository.name, gate.title],
            capture_output=True,
            text=True,
            check=False,
        )
        assert browser.returncode == 0, browser.stdout + browser.stderr
    finally:
        observatory.kill()
        observatory.wait()
