"""Uses an installed command and an unpacked archive. tests/install.sh makes both."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from changes import diff_adding
from github import APPROVED, BLOCKED, BUG, BUG_PATH, Repository, approves_beside_blocker
from guide import one_command_and_two_buttons_block_a_pull_request
from released import deploy, released_world
from world import World


def command_works(world: World, gavel: Path) -> None:
    with TemporaryDirectory() as home:
        env = world.env | {"HOME": home, "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": world.model}

        def run(*arguments: str, exits: int = 0, stdin: str = "") -> str:
            done = subprocess.run([gavel, *arguments], cwd=home, env=env, input=stdin, capture_output=True, text=True)
            assert done.returncode == exits, f"{arguments} exited {done.returncode}:\n{done.stdout}{done.stderr}"
            return done.stdout

        assert json.loads(run("demo", "--json"))["reviewers"][0]["overruled"]
        for line, verdict, exits in ((BUG, "request_changes", 1), ("result = 1", "approve", 0)):
            report = run("review", "--diff", "-", "--json", exits=exits, stdin=diff_adding({BUG_PATH: f"{line}\n"}))
            assert json.loads(report)["verdict"] == verdict
        loaded = f"{run('completions', 'bash')}\ncomplete -p gavel"
        subprocess.run(["bash"], input=loaded, text=True, check=True, stdout=subprocess.DEVNULL)
    print(f"ok: {gavel} ran the demo, blocked one diff, approved another and gave completions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--release", "--fakes", "--installed"):
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    for gavel in (options.installed, options.release / "bin/gavel"):
        with World() as world:
            world.start_fakes(options.fakes.parent)
            one_command_and_two_buttons_block_a_pull_request(world, gavel)
        print(f"ok: {gavel} served the gate as the guide says, and blocked a pull request")
    with released_world(options.release, options.fakes) as world:
        assert not shutil.which("cargo", path=world.env["PATH"])
        world.script(approves_beside_blocker())
        command_works(world, options.installed)
        command_works(world, options.release / "bin/gavel")
        stack = deploy(world)
        repository = Repository(stack, "widgets")
        stack.run("doctor")
        repository.open("clean").expect(APPROVED)
        repository.open("wrong", bug=True).expect(BLOCKED)
        print("ok: with no Rust, the archive deployed, passed `gavel doctor` and gated two pull requests")


if __name__ == "__main__":
    main()
