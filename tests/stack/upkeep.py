"""What an operator does with a running gate, and what it does for itself."""

import json
import time

from gate import MODEL_KEY, Gate
from github import APPROVED, BLOCKED, HELD, Pull, Repository, approves_beside_blocker
from install import failures
from world import wait_for


def doctor_names_what_is_broken(gate: Gate) -> None:
    world, app = gate.world, f"apps/{gate.apps[0]}"
    repository = Repository(gate, "doctored")

    world.fake(app, {"act": "delete_oldest_key"})
    try:
        assert "--app-key" in failures(gate, repository)["key gatekeeper"]
    finally:
        gate.run("setup", "--app-key", "-", stdin=world.fake(app, {"act": "new_key"}))

    gate.put_secret("models", {})
    try:
        assert {name.partition("/")[0] for name in failures(gate, repository)} == {"model anthropic"}
    finally:
        gate.run("setup")

    world.script({"reply": {"text": "Looks good to me!"}})
    try:
        assert "no valid review" in failures(gate, repository)["model anthropic/claude-sonnet-5-5"]
    finally:
        world.script()

    world.fake(app, {"act": "permit", "name": "checks", "access": "read"})
    try:
        [found] = [found for name, found in failures(gate, repository).items() if name.startswith("permissions")]
        assert "checks: write" in found
    finally:
        world.fake(app, {"act": "permit", "name": "checks", "access": "write"})

    world.fake(app, {"act": "set_hook", "url": "http://elsewhere.invalid/webhook"})
    try:
        assert list(failures(gate, repository)) == ["subscriptions"]
    finally:
        gate.run("setup")

    gate.run("doctor", "--repo", repository.name)


def keys_rotate_under_traffic(gate: Gate) -> None:
    world, app = gate.world, f"apps/{gate.apps[0]}"
    repository = Repository(gate, "rotating")
    pulls: list[Pull] = []
    statuses, old = [], gate.secret("webhook")["current"]
    # The first try is killed when intake has the new secret and GitHub does not.
    rotation = gate.start("setup", "--rotate", "webhook-secret")
    wait_for("the new secret", lambda: gate.secret("webhook")["previous"])
    rotation.kill()
    rotation.communicate()
    rotation = gate.start("setup", "--rotate", "webhook-secret")
    while rotation.poll() is None:
        pulls.append(repository.open(len(pulls)))
        statuses += world.deliver()
        time.sleep(2)
    gate.finish(rotation)
    assert len(pulls) >= 3 and set(statuses) <= {200, 202}, statuses
    assert gate.secret("webhook")["previous"] is None and gate.secret("webhook")["current"] != old

    stored = gate.secret("apps")
    assert "does not take" in gate.run("setup", "--app-key", "-", stdin="not a key", exits=2)
    assert gate.secret("apps") == stored
    key = world.fake(app, {"act": "new_key"})
    gate.run("setup", "--app-key", "-", stdin=key)
    assert gate.secret("apps")["gatekeeper"]["keys"] == [key, stored["gatekeeper"]["keys"][0]]
    # With every token ended too, the gate must find the new key at once.
    world.fake(app, {"act": "delete_oldest_key"})
    world.fake("expire-tokens", {})
    pulls.append(repository.open("new App key"))
    gate.settle()

    world.script({"reply": {"status": 401}})
    assert "was not stored" in gate.run("setup", "--rotate", "model-key", key="dummy-model-key-bad", exits=2)
    world.script()
    pulls.append(repository.open("new model key"))
    world.deliver()
    gate.run("setup", "--rotate", "model-key", key="dummy-model-key-new")
    assert gate.secret("models") == {"anthropic": "dummy-model-key-new"}
    for pull in pulls:
        pull.expect(APPROVED)


def sweep_heals_a_dropped_delivery(gate: Gate) -> None:
    pull = Repository(gate, "dropped").open("dropped")
    assert gate.world.deliver(drop=True) == [0]
    assert pull.result() == (None, [])
    gate.sweep()
    pull.expect(APPROVED)


def redrive_replays_a_dead_letter(gate: Gate) -> None:
    gate.world.script({"reply": {"status": 404}})
    pull = Repository(gate, "redriven").open("redriven")
    pull.expect(HELD)
    gate.world.script()
    assert list(failures(gate, pull.repository)) == ["dead letters review"]
    assert [gate.json("redrive")["replayed"] for _ in range(2)] == [1, 0]
    pull.expect(("success", ["COMMENTED", "APPROVED"]))
    assert gate.depth("dead_letters") == 0


def the_operator_waives_overrides_and_approves(gate: Gate) -> None:
    world, repository = gate.world, Repository(gate, "ordered")
    world.script(approves_beside_blocker())
    blocked = repository.open("waived", bug=True)
    blocked.expect(BLOCKED)
    assert "never lifts a blocker" in gate.run("override", "in a hurry", "--run", blocked.run(), exits=1)
    assert f"waived by operator {gate.access}" in gate.run(
        "waive", "F1", "the input is a constant", "--run", blocked.run()
    )
    wait_for("the waiver", lambda: blocked.result()[0] == "success")

    world.script({"reply": {"text": "LGTM!"}})
    held = repository.open("overridden")
    held.expect(HELD)
    assert not gate.json("override", "read by hand", "--run", held.run())["refused"]
    wait_for("the override", lambda: held.result()[0] == "success")

    world.script()
    repository.act(
        "commit", branch="main", files={".github/gavel.toml": '[[rules]]\npaths = ["src/"]\nrisk = "medium"\n'}
    )
    planned = repository.open("planned")
    planned.act("edit", by="author", body="## Plan\n\nParse the query.\n")
    gate.settle()
    assert planned.result()[0] == "action_required"
    assert "The plan is approved" in gate.run("approve", "plan", "--run", planned.run())
    wait_for("the approval", lambda: planned.result()[0] == "success")
    assert "is approved" in gate.run("approve", "--reason", "read it", "--run", planned.run())
    assert "no run" in gate.run("approve", "--run", "0" * 20, exits=2)


def a_stored_run_is_explained_replayed_and_billed(gate: Gate) -> None:
    gate.world.script(approves_beside_blocker())
    pull = Repository(gate, "recalled").open("recalled", bug=True)
    pull.expect(BLOCKED)
    asked = len(gate.world.model_calls())
    assert "This line is wrong." in gate.run("explain", pull.run())
    assert gate.json("replay", pull.run())[0]["after"] == "request_changes"
    assert len(gate.world.model_calls()) == asked
    assert pull.run() in json.dumps(gate.json("runs"))
    assert pull.repository.name in json.dumps(gate.json("usage"))


def no_secret_or_source_is_logged_or_printed(_: Gate) -> None:
    for gate in Gate.made:
        key_line, logged = gate.secret("apps")["gatekeeper"]["keys"][0].splitlines()[5], gate.logged()
        assert gate.logs_each_run in logged
        for secret in (key_line, "PRIVATE KEY", MODEL_KEY, gate.secret("webhook")["current"], "ghs_"):
            assert secret not in logged + gate.printed
        assert "request.query" not in logged
