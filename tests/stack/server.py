"""A `gavel serve` on loopback, with a directory of its own."""

import json
import sqlite3
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from gate import MODEL_KEY, Gate, Process
from world import World, free_port, wait_for


class Server(Gate):
    title = "The server in"
    access = "(on the server)"
    logs_each_run = "the check gavel shows"
    alarm_of_disagreement = "the stored decision and the stored facts disagree"
    process: Process

    def __init__(self, world: World, name: str, owner: str) -> None:
        super().__init__(world, name, owner)
        self.place = ["--server"]
        self.state = world.scratch / name
        self.directory = self.state / "server"
        self.env = world.env | {"GAVEL_STATE_DIR": str(self.state)}
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.lines: list[str] = []

    def launch(self, *options: str, **variables: str) -> Process:
        command = [str(self.world.programs / "gavel"), "serve", "--url", self.url, "--listen", self.address, *options]
        env = self.env | self.settings | variables
        self.process = self.world.spawn(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return self.process

    def follow(self) -> None:
        """Collects what the process prints, and waits until it serves."""

        def collect(stream: Iterable[str]) -> None:
            for line in stream:
                self.lines.append(line)

        def is_serving() -> bool:
            assert self.process.poll() is None, "".join(self.lines[earlier:])
            return any(" serving " in line for line in self.lines[earlier:])

        earlier = len(self.lines)
        for stream in (self.process.stdout, self.process.stderr):
            threading.Thread(target=collect, args=[stream], daemon=True).start()
        wait_for("the server", is_serving, every=0.01)

    def restart(self) -> None:
        """With no key in its environment."""
        self.launch()
        self.follow()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def start_setup(self, *options: str) -> Process:
        return self.launch(*options, ANTHROPIC_API_KEY=MODEL_KEY)

    def finish_setup(self, setup: Process) -> str:
        self.follow()
        wait_for("the last step", lambda: "gavel backfill" in self.logged())
        return self.logged()

    def secret(self, name: str) -> Any:
        return json.loads((self.directory / f"{name}.json").read_text())

    def put_secret(self, name: str, value: object) -> None:
        (self.directory / f"{name}.json").write_text(json.dumps(value))

    @contextmanager
    def refusing_secret(self, name: str) -> Iterator[None]:
        (self.directory / f"{name}.json").mkdir()
        yield
        (self.directory / f"{name}.json").rmdir()

    def sql(self, statement: str, *values: object) -> list[Any]:
        # A connection that may write would tidy up after a kill, which is the server's job.
        uri = f"file:{self.directory}/gavel.db?mode={'ro' if statement.startswith('SELECT') else 'rw'}"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=10)) as db:
            return db.execute(statement, values).fetchall()

    def depth(self, kind: str) -> int:
        if kind == "dead_letters":
            return int(self.sql("SELECT count(*) FROM dead_letters")[0][0])
        # Gavel looks at a pull request again a minute after a quick push. No scene needs to wait for that.
        is_second_look = """instr(envelope, '"stage":"dispatch"') AND receives = 1 AND due > ?"""
        return int(
            self.sql(f"SELECT count(*) FROM messages WHERE NOT ({is_second_look})", time.time() * 1000 + 2000)[0][0]
        )

    def send(self, stage: str, envelope: str) -> None:
        self.sql("INSERT INTO messages VALUES (NULL, ?, 0, '', 0, 0)", envelope)

    @contextmanager
    def withholding(self, stage: str) -> Iterator[None]:
        self.sql("CREATE TABLE withheld (envelope)")
        self.sql(f"""CREATE TRIGGER withhold BEFORE INSERT ON messages WHEN instr(NEW.envelope, '"stage":"{stage}"')
                     BEGIN INSERT INTO withheld VALUES (NEW.envelope); SELECT RAISE(IGNORE); END""")
        try:
            yield
        finally:
            self.sql("DROP TRIGGER withhold")
            for (envelope,) in self.sql("SELECT envelope FROM withheld"):
                self.send(stage, envelope)
            self.sql("DROP TABLE withheld")

    def count_items(self) -> int:
        return int(self.sql("SELECT count(*) FROM items")[0][0])

    def record(self, partition: str, sort: str) -> Any:
        rows = self.sql("SELECT data FROM items WHERE part = ? AND sort = ?", partition, sort)
        return json.loads(rows[0][0]) if rows else None

    def forge_record(self, partition: str, sort: str, stored: object) -> None:
        self.sql("UPDATE items SET data = ? WHERE part = ? AND sort = ?", json.dumps(stored).encode(), partition, sort)

    def sweep(self) -> None:
        assert "sweep: made its round" in self.start("doctor").communicate()[0]

    def logged(self) -> str:
        return "".join(self.lines)

    def webhook(self) -> tuple[str, str]:
        return f"{self.url}/webhook", self.address
