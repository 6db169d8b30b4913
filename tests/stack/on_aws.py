"""The scenes that are about AWS itself."""

import time

from github import APPROVED, BLOCKED, HELD, Repository, approves_beside_blocker
from install import failures, set_up
from server import Server
from stack import Stack
from verdicts import open_real
from world import ROOT, wait_for

SCHEDULED = ROOT / "events/sweep.json"


def a_new_stack_lacks_its_keys(stack: Stack) -> None:
    assert {"webhook", "keys", "model anthropic/claude-sonnet-5-5"} <= failures(stack).keys()


def doctor_checks_triggers_and_the_schedule(stack: Stack) -> None:
    repository = Repository(stack, "triggered")
    with stack.withholding("review"):
        assert list(failures(stack, repository)) == ["queue review"]
    sweep = stack.description["functions"]["sweep"]
    stack.world.aws["lambda"].invoke(FunctionName=sweep, Payload=SCHEDULED.read_bytes())
    healthy = stack.run("doctor", "--repo", repository.name)
    assert "schedule: last started sweep" in healthy and "up to 5 reviews at once" in healthy


def an_ordinary_run_is_timed(stack: Stack) -> None:
    """Its calls and invocations are the ones to price a run from."""
    pull = open_real(stack, "ordinary")
    sent = time.time()
    stack.world.deliver()
    pull.expect(APPROVED)
    verdict = pull.check()["completed"] / 1000
    invocations = stack.invocations(sent)
    calls = [call for call in stack.world.recorder.calls if call.started >= sent]
    running = covered([(one.started, one.seconds) for one in invocations], verdict)
    in_aws = covered([(call.started, call.seconds) for call in calls if call.operation != "Invoke"], verdict)
    print(f"    webhook to verdict: {verdict - sent:.2f} s, with unoptimised builds and an instant model")
    print(f"      {running - in_aws:.2f} s the functions' own, with their calls to the fakes")
    print(f"      {in_aws:.2f} s with a call in the emulator, {verdict - sent - running:.2f} s between functions")
    print(f"    the whole run: {len(invocations)} invocations, {len(calls)} AWS calls")


def covered(spans: list[tuple[float, float]], until: float) -> float:
    """For how long, before `until`, at least one of the spans lasted. Each is a start and a length."""
    total = reached = 0.0
    for start, seconds in sorted(spans):
        end = min(start + seconds, until)
        total, reached = total + max(0, end - max(reached, start)), max(reached, end)
    return total


def a_server_moves_to_a_stack(first: Stack) -> None:
    world = first.world
    server, stack = Server(world, "outgrown", "hooli"), Stack(world, "Moved", "hooli")
    server.settings["GAVEL_RUN_BUDGET"] = "9"
    set_up(server)
    repository = Repository(server, "moving")
    # Without a port, webhooks go to the App's own address, which is the server's.
    emulator, world.port = world.port, None
    try:
        world.script(approves_beside_blocker())
        blocked = repository.open("blocked", bug=True)
        blocked.expect(BLOCKED)
        waived = Repository(server, "waived").open("waived", bug=True)
        waived.expect(BLOCKED)
        server.run("waive", "F1", "the input is a constant", "--run", waived.run())
        world.script({"reply": {"status": 404}})
        given_up = repository.open("given up")
        given_up.expect(HELD)
        world.script({"reply": {"status": 429, "headers": {"retry-after": "3600"}}})
        waiting = repository.open("waiting")
        world.deliver()
        wait_for("the wait", lambda: "/gavel override" in (waiting.check().get("summary") or ""))
        world.script()
        missed = repository.open("missed")
        world.deliver(drop=True)
    finally:
        world.port = emulator
    runs, bill, run = server.json("runs")["runs"], server.json("usage")["total"], blocked.run()
    [(budget, spent)] = server.sql("SELECT part, total FROM counters WHERE part LIKE '%#author' AND sort = 'spent'")

    stack.env["GAVEL_STATE_DIR"] = str(server.state)
    world.script({"reply": {"status": 404}})
    described = server.state / "server/description.json"
    description = described.read_text()
    described.write_text(description.replace('"GAVEL_RUN_BUDGET"', '"GAVEL_LAXEST_THRESHOLD"'))
    assert "the server has GAVEL_LAXEST_THRESHOLD" in stack.run("move", key="", exits=2)
    described.write_text(description)
    assert "keeps running" in stack.run("move", key="", exits=2) and server.process.poll() is None
    world.script()
    with stack.withholding("review"):
        assert "GAVEL_RUN_BUDGET=9" in stack.run("move", key="")
        assert server.process.wait(timeout=5) == 0
        assert [row["id"] for row in stack.json("runs")["runs"]] == [row["id"] for row in runs]
        assert stack.json("usage")["total"] == bill
        assert int(stack.item(budget, "+spent")["total"]["N"]) == spent > 0
    assert "This line is wrong." in stack.run("explain", run)
    assert all(stack.secret(name) == server.secret(name) for name in ("apps", "webhook", "models"))
    assert "has moved to the stack Moved" in stack.run("move", exits=2) + server.run("runs", exits=2)
    assert "has moved to the stack Moved" in server.finish(server.launch(), exits=2)[1]

    # The model now approves everything, so only what was carried over can block or waive.
    for pull in (blocked, waived):
        pull.act("push", by="author", files={"NOTES.md": "More.\n"})
    stack.sweep()
    assert stack.json("redrive")["replayed"] == 1

    def has_caught_up() -> bool:
        world.deliver()
        return (
            [pull.result()[0] for pull in (blocked, waived)] == ["failure", "success"]
            and [pull.result() for pull in (waiting, missed)] == [APPROVED] * 2
            and given_up.result() == ("success", ["COMMENTED", "APPROVED"])
        )

    wait_for("the stack's verdicts", has_caught_up)
    assert "Waived by operator (on the server)" in waived.check()["summary"]
    stack.run("doctor")
