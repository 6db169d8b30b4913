"""The scenes that are about one machine: kills and a full disk."""

import random
import subprocess
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from github import APPROVED, Repository
from install import set_up, status_of
from server import Server
from verdicts import Crowd
from world import World, wait_for

KILLS = 20


def lost_webhooks(world: World, since: int) -> set[str]:
    """Those of the later deliveries that have never been acknowledged."""
    attempts = world.fake("deliveries")[since:]
    return {one["guid"] for one in attempts} - {one["guid"] for one in attempts if 200 <= one["status"] < 300}


def many_pull_requests_outlast_kills(server: Server, count: int) -> None:
    """Pull requests keep coming while the server is down, and it has GitHub send their webhooks again."""
    world, draw = server.world, random.Random(1)
    crowd, since, missed = Crowd(server, "killed"), len(world.fake("deliveries")), 0
    unfinished = []

    def has_caught_up() -> bool:
        world.deliver(repeats=1)
        return not lost_webhooks(world, since)

    for kill in range(1, KILLS + 1):
        killer = threading.Timer(draw.uniform(0, 0.8), server.kill)
        killer.start()
        while len(crowd.pulls) < count * kill // KILLS:
            crowd.open_one()
            time.sleep(0.04)
        killer.join()
        missed += len(lost_webhooks(world, since))
        unfinished.append(server.depth("queue"))
        server.restart()
        wait_for("the missed webhooks", has_caught_up)
    crowd.expect_right_verdicts()
    assert missed and sum(map(bool, unfinished)) > KILLS // 2, "the kills interrupted too little"
    print(f"    {KILLS} kills left {sum(unfinished)} tasks unfinished, and {missed} webhooks were missed")


def fill(path: Path) -> None:
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def a_full_disk_loses_nothing_that_was_acknowledged(first: Server) -> None:
    """tests/serve.sh gives the test mounts of its own, so the disk is a real one of 16 MB."""
    world = first.world
    server = Server(world, "small-disk", "initech")
    server.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", server.state], check=True)
    world.callback(lambda: subprocess.run(["umount", "--lazy", server.state]))
    set_up(server)
    repository, ballast = Repository(server, "full"), server.state / "ballast"

    def health() -> int:
        return status_of(urllib.request.Request(f"{server.url}/health"))

    for is_killed in (False, True):
        # An empty log has no room of its own, so the store is stopped by the disk soon after it fills.
        server.sweep()
        server.settle()
        world.script({"reply": {"delay_ms": 1500}})
        asked = len(world.code_reviews())
        acknowledged = [repository.open((is_killed, index)) for index in range(5)]
        assert world.deliver() == [202] * 5
        wait_for("the calls", lambda: len(world.code_reviews()) == asked + 5)  # noqa: B023
        fill(ballast)
        while True:
            pull = repository.open((is_killed, len(acknowledged)))
            if (status := world.deliver()[-1]) != 202:
                break
            acknowledged.append(pull)
        assert (status, health()) == (503, 503)
        assert "its disk is full" in server.logged()
        time.sleep(2)
        assert any(one.result() != APPROVED for one in acknowledged)
        if is_killed:
            server.kill()
            assert "space" in server.finish(server.launch(), exits=2)[1]

        ballast.unlink()
        world.script()
        if is_killed:
            server.restart()
        wait_for("health", lambda: health() == 200)
        # No webhook is delivered here, so these come from the store alone.
        wait_for("the verdicts", lambda: all(one.result() == APPROVED for one in acknowledged))  # noqa: B023
        if not is_killed:
            assert len(world.code_reviews()) - asked == len(acknowledged), "an answer was paid for twice"
        server.sweep()
        pull.expect(APPROVED)
        assert server.depth("dead_letters") == 0 and server.sql("PRAGMA integrity_check") == [("ok",)]
