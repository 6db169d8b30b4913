"""Follows the guide to `gavel serve` word for word, with an installed program, an empty directory and a new home."""

import html
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path
from tempfile import mkdtemp

from github import BUG, BUG_PATH, approves_beside_blocker
from install import open_page, page_of, press_button
from world import ROOT, World, wait_for

GUIDE = ROOT / "docs/guides/serve.md"
DEFAULT_PORT = 8470


def one_command_and_two_buttons_block_a_pull_request(world: World, gavel: Path) -> None:
    [command] = re.findall(r"^ANTHROPIC_API_KEY=\S+ gavel serve .*", GUIDE.read_text(), re.MULTILINE)
    words, (home, empty) = shlex.split(command), (mkdtemp(dir=world.scratch) for _ in range(2))
    owner = words[words.index("--org") + 1]
    fakes = {"GITHUB_API_URL": world.github, "ANTHROPIC_BASE_URL": world.model}
    env = {"PATH": str(gavel.parent), "HOME": home, "AWS_EC2_METADATA_DISABLED": "true", **fakes}
    server = world.spawn(["/bin/sh", "-c", command], cwd=empty, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    link = re.search(
        r'href="[^"]+/apps/(?:[^/"]+/)?([^/"]+)/installations/new"', press_button(open_page(page_of(server)))
    )
    assert link
    [app] = [app for app in world.fake("apps") if app["slug"] == html.unescape(link[1])]
    assert server.stderr and any(" serving " in line for line in server.stderr)
    world.fake(f"apps/{app['id']}", {"act": "install", "owner": owner})

    repository = f"repos/{owner}/guided"
    world.fake(repository, {"act": "create"})
    world.script(approves_beside_blocker())
    number = world.fake(repository, {"act": "open_pull", "by": "author", "files": {BUG_PATH: f"{BUG}\n"}})
    # The fake stands in for the tunnel, and sends to the address that the guide gives it.
    assert f"127.0.0.1:{DEFAULT_PORT}" in GUIDE.read_text() and world.deliver(port=DEFAULT_PORT) == [202]
    shown = wait_for("a review", lambda: (found := world.fake(f"{repository}/{number}"))["reviews"] and found)
    assert (shown["checks"]["gavel"]["conclusion"], shown["reviews"][0]["state"]) == ("failure", "CHANGES_REQUESTED")
    assert not any(Path(empty).iterdir()), "a key could be committed from there"

    world.deliver(port=DEFAULT_PORT)
    world.fake(f"apps/{app['id']}", {"act": "uninstall", "owner": owner})
    os.killpg(server.pid, signal.SIGTERM)
    assert "stopped" in server.communicate()[1]
