"""From nothing to a gated pull request, with one App and with four."""

import html
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from gate import Gate, Process
from github import APPROVED, BLOCKED, Repository, approves_beside_blocker
from world import DIRECT


def page_of(setup: Process) -> str:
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


def failures(gate: Gate, repository: Repository | None = None) -> dict[str, str]:
    """What a doctor that exits 1 finds wrong, by check, each with its fix."""
    checks = gate.json("doctor", *(["--repo", repository.name] if repository else []), exits=1)["checks"]
    assert all(check["fix"] for check in checks if not check["ok"])
    return {check["name"]: f"{check['found']}; {check['fix']}" for check in checks if not check["ok"]}


def install(gate: Gate, apps: list[int]) -> None:
    gate.apps = apps
    for app in apps:
        gate.world.fake(f"apps/{app}", {"act": "install", "owner": gate.owner})


def one_app(gate: Gate) -> None:
    world = gate.world
    repository = Repository(gate, "first")
    earlier = [repository.open("earlier"), repository.open("earlier", bug=True)]

    setup = gate.start_setup("--org", gate.owner, "--bypass-team", "7")
    url = page_of(setup)
    assert status_of(urllib.request.Request(url.partition("?")[0] + "?state=wrong&code=1")) == 403
    assert status_of(urllib.request.Request(url, headers={"Host": "elsewhere.invalid"})) == 403
    page = open_page(url)
    assert f"{world.github}/organizations/{gate.owner}/settings/apps/new?state=" in page
    assert "/installations/new" in press_button(page)
    steps = gate.finish_setup(setup)
    app = gate.secret("apps")["gatekeeper"]
    assert f"/{app['slug']}/installations/new" in steps
    ruleset = json.JSONDecoder().raw_decode(steps, steps.index("{\n"))[0]
    [rule] = ruleset["rules"]
    assert rule["parameters"]["required_status_checks"] == [{"context": "gavel", "integration_id": app["id"]}]
    assert ruleset["bypass_actors"][0]["actor_id"] == 7

    secrets = [gate.secret(name) for name in ("apps", "webhook", "models")]
    assert gate.json("setup")["changed"] == []
    assert [gate.secret(name) for name in ("apps", "webhook", "models")] == secrets

    assert list(failures(gate)) == [f"installations {app['slug']}"]
    install(gate, [app["id"]])
    assert list(failures(gate)) == [f"branches {repository.name}"]
    repository.require_check()
    print(gate.run("doctor"))

    world.script(approves_beside_blocker())
    assert "Cost: roughly $0." in gate.run("backfill", exits=2)
    gate.settle()
    assert [pull.result() for pull in earlier] == [(None, [])] * 2
    for sent in (2, 0):
        assert gate.json("backfill", "--yes")["sent"] == sent
        earlier[0].expect(APPROVED)
        earlier[1].expect(BLOCKED)
    repository.open("first").expect(APPROVED)


def set_up(gate: Gate) -> None:
    """With one App, installed."""
    setup = gate.start_setup("--org", gate.owner)
    press_button(open_page(page_of(setup)))
    gate.finish_setup(setup)
    install(gate, [gate.secret("apps")["gatekeeper"]["id"]])


def four_apps(one: Gate) -> None:
    world, earlier = one.world, len(one.world.fake("apps"))
    gate = type(one)(world, "Four", "globex")
    # The first setup is killed after two Apps. Their keys are kept, and the second makes only the rest.
    setup = gate.start_setup("--four-apps")
    page = open_page(page_of(setup))
    with ThreadPoolExecutor() as browser, gate.refusing_secret("apps"):
        pressed = browser.submit(press_button, page)
        said = setup.stderr.readline() if setup.stderr else ""
    assert "not stored yet" in said
    press_button(pressed.result())
    setup.kill()
    setup.communicate()
    setup = gate.start_setup()
    assert "/installations/new" in press_button(press_button(open_page(page_of(setup))))
    gate.finish_setup(setup)
    apps = gate.json("setup")["apps"]
    assert len(apps) == 4 and len(world.fake("apps")) == earlier + 4
    gatekeeper, reviewer, secretary, ci_doctor = apps

    install(gate, [app["id"] for app in apps[:3]])
    repository = Repository(gate, "first")
    assert list(failures(gate)) == [f"installations {ci_doctor['slug']}", f"grants {repository.name}"]
    install(gate, [app["id"] for app in apps])
    gate.run("doctor")

    world.script(approves_beside_blocker())
    pull = repository.open("four", bug=True)
    pull.expect(BLOCKED)
    time.sleep(1)  # A comment in the very second of a change is taken to have come before it.
    pull.act("comment", body="/gavel waive F1 the input is a constant")
    gate.settle()
    shown = pull.shown()
    assert (pull.check()["conclusion"], pull.check()["app_id"]) == ("success", gatekeeper["id"])
    assert {review["author"] for review in shown["reviews"]} == {f"{reviewer['slug']}[bot]"}
    assert shown["comments"][-1]["author"] == f"{secretary['slug']}[bot]"
