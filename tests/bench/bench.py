"""Measures an unpacked release archive. tests/bench.sh builds what this needs."""

import argparse
import signal
import sys
from pathlib import Path

import command
import commits
import deployed
import everyday
import findings
import limits
import look_ups
from released import deploy, released_world

PARTS = [
    "peer",
    "commits",
    "staged",
    "everyday",
    "growth",
    "shards",
    "limits",
    "findings",
    "stack",
    "look-ups",
    "largest",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, help="the unpacked archive; its cdk.json is changed")
    parser.add_argument("--fakes", type=Path, required=True, help="the gavel-fakes program")
    parser.add_argument("--peer", metavar="COMMAND", help="starts PR-Agent; without it, nothing is compared")
    parser.add_argument("--ocr", metavar="COMMAND", help="starts open-code-review")
    parser.add_argument("--repository", action="append", type=Path, default=[], help="a clone, for --ocr; repeats")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("diffs", nargs="*", type=Path, help="real changes, for the comparison")
    options = parser.parse_args()
    if bool(options.peer) != bool(options.diffs):
        parser.error("--peer and the diffs go together")
    if bool(options.ocr) != bool(options.repository):
        parser.error("--ocr and --repository go together")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

    with released_world(options.release, options.fakes) as world:
        commands = command.Commands(options.release / "bin/gavel", world.model)
        if "peer" in options.only and options.peer:
            command.beside_peer(commands, options.peer, [diff.resolve() for diff in options.diffs])
        if "commits" in options.only and options.ocr:
            commits.beside_open_code_review(commands.gavel, options.ocr, options.repository)
        if "staged" in options.only:
            commits.staged(commands.gavel)
        if "everyday" in options.only:
            everyday.tenfold(commands.gavel, world)
        if "growth" in options.only:
            command.growth(commands)
        if "shards" in options.only:
            command.shards(commands)
        if "limits" in options.only:
            limits.refusals(commands.gavel)
        if "findings" in options.only:
            findings.growth(commands.gavel)
        if not {"stack", "look-ups", "largest"} & set(options.only):
            return
        world.script()
        # The default budget would refuse the largest change.
        stack = deploy(world, GAVEL_RUN_BUDGET=100)
        if "stack" in options.only:
            deployed.ordinary_runs(stack)
            look_ups.ordinary_run(stack)
            deployed.idle(stack)
            deployed.functions(stack, options.release)
        if "look-ups" in options.only:
            look_ups.large_repositories(stack)
        if "largest" in options.only:
            deployed.largest(stack)


if __name__ == "__main__":
    main()
