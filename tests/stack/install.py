"""From an empty account to a gated pull request, with one App and with four."""

import html
import json
import re
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from github import APPROVED, BLOCKED, Repository, approves_beside_blocker
from stack import Stack
from world import DIRECT


def page_of(setup: "subprocess.Popen[str]") -> str:
    assert setup.stderr
    said = ""
    for line in setup.stderr:
        said += line
        if url := re.search(r"http://127\.0\.0\.1:\d+/\S+", line):
            return url[0]
    raise AssertionError(f"setup printed no address:\n{said}")


def press_button(page: str) -> str:
    """Submits the page's form as a browser would, and returns the page that GitHub redirects to."""
    form = re.search(r'action="([^"]+)".*name="manifest" value="([^"]+)"', page)
    assert form, page
    fields = urllib.parse.urlencode({"manifest": html.unescape(form[2])}).encode()
    with DIRECT.open(html.unescape(form[1]), fields) as reply:
        return str(reply.read().decode())


def status_of(request: urllib.request.Request) -> int:
    try:
        with DIRECT.open(request) as reply:
            return int(reply.status)
    except urllib.error.HTTPError as error:
        return error.code


def open_page(url: str) -> str:
    with DIRECT.open(url) as reply:
        return str(reply.read().decode())


def failures(stack: Stack, repository: Repository | None = None) -> dict[str, str]:
    """What a doctor that exits 1 finds wrong, by check, each with its fix."""
    checks = stack.json("doctor", *(["--repo", repository.name] if repository else []), exits=1)["checks"]
    assert all(check["fix"] for check in checks if not check["ok"])
    return {check["name"]: f"{check['found']}; {check['fix']}" for check in checks if not check["ok"]}


def install(stack: Stack, apps: list[int]) -> None:
    stack.apps = apps
    for app in apps:
        stack.world.fake(f"apps/{app}", {"act": "install", "owner": stack.owner})


def one_app(stack: Stack) -> None:
    world = stack.world
    assert {"webhook", "keys", "model anthropic/claude-sonnet-5-5"} <= failures(stack).keys()
    repository = Repository(stack, "first")
    earlier = [repository.open("earlier"), repository.open("earlier", bug=True)]

    setup = stack.start("setup", "--org", stack.owner, "--bypass-team", "7", "--json")
    url = page_of(setup)
    assert status_of(urllib.request.Request(url.partition("?")[0] + "?state=wrong&code=1")) == 403
    assert status_of(urllib.request.Request(url, headers={"Host": "elsewhere.invalid"})) == 403
    page = open_page(url)
    assert f"{world.github}/organizations/{stack.owner}/settings/apps/new?state=" in page
    assert "/installations/new" in press_button(page)
    done = json.loads(stack.finish(setup)[0])
    [app] = done["apps"]
    [rule] = done["ruleset"]["rules"]
    assert rule["parameters"]["required_status_checks"] == [{"context": "gavel", "integration_id": app["id"]}]
    assert done["ruleset"]["bypass_actors"][0]["actor_id"] == 7

    secrets = [stack.secret(name) for name in ("apps", "webhook", "models")]
    assert stack.json("setup")["changed"] == []
    assert [stack.secret(name) for name in ("apps", "webhook", "models")] == secrets

    assert list(failures(stack)) == [f"installations {app['slug']}"]
    install(stack, [app["id"]])
    assert list(failures(stack)) == [f"branches {repository.name}"]
    repository.require_check()
    print(stack.run("doctor"))

    world.script(approves_beside_blocker())
    assert "Cost: roughly $0." in stack.run("backfill", exits=2)
    stack.settle()
    assert [pull.result() for pull in earlier] == [(None, [])] * 2
    for sent in (2, 0):
        assert stack.json("backfill", "--yes")["sent"] == sent
        earlier[0].expect(APPROVED)
        earlier[1].expect(BLOCKED)
    repository.open("first").expect(APPROVED)


def four_apps(one: Stack) -> None:
    world = one.world
    stack = Stack(world, "Four", "globex")
    # The first setup is killed after two Apps. Their keys are kept, and the second makes only the rest.
    setup = stack.start("setup", "--four-apps")
    page = open_page(page_of(setup))
    # Secrets Manager refuses the first key for a while.
    world.aws["secretsmanager"].delete_secret(SecretId="Four/apps")
    with ThreadPoolExecutor() as browser:
        pressed = browser.submit(press_button, page)
        said = setup.stderr.readline() if setup.stderr else ""
        world.aws["secretsmanager"].restore_secret(SecretId="Four/apps")
    assert "not stored yet" in said
    press_button(pressed.result())
    setup.kill()
    setup.communicate()
    setup = stack.start("setup", "--json")
    assert "/installations/new" in press_button(press_button(open_page(page_of(setup))))
    apps = json.loads(stack.finish(setup)[0])["apps"]
    assert len(apps) == 4 and len(world.fake("apps")) == 5
    gatekeeper, reviewer, secretary, ci_doctor = apps

    install(stack, [app["id"] for app in apps[:3]])
    repository = Repository(stack, "first")
    assert list(failures(stack)) == [f"installations {ci_doctor['slug']}", f"grants {repository.name}"]
    install(stack, [app["id"] for app in apps])
    stack.run("doctor")

    world.script(approves_beside_blocker())
    pull = repository.open("four", bug=True)
    pull.expect(BLOCKED)
    time.sleep(1)  # A comment in the very second of a change is taken to have come before it.
    pull.act("comment", body="/gavel waive F1 the input is a constant")
    stack.settle()
    shown = pull.shown()
    assert (pull.check()["conclusion"], pull.check()["app_id"]) == ("success", gatekeeper["id"])
    assert {review["author"] for review in shown["reviews"]} == {f"{reviewer['slug']}[bot]"}
    assert shown["comments"][-1]["author"] == f"{secretary['slug']}[bot]"
