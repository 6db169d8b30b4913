"""Plays the scenes on a stack in an empty emulated account or, without --zips, on a server.

tests/stack.sh and tests/serve.sh build what this needs.
"""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import agents
import fast_track
import guide
import install
import intent
import observatory
import on_a_server
import on_aws
import roles
import small_teams
import upkeep
import verdicts
from gate import Gate
from server import Server
from stack import Stack
from world import REGION, World

Scene = Callable[[Any], None]


def scenes(pulls: int, on_stack: bool) -> list[Scene]:
    def many_pull_requests(gate: Gate) -> None:
        # A server gets the whole number in the scene with kills.
        verdicts.many_pull_requests_outlast_a_failing_model(gate, pulls if on_stack else pulls // 5)

    def many_pull_requests_and_kills(server: Server) -> None:
        on_a_server.many_pull_requests_outlast_kills(server, pulls)

    shared: list[Scene] = [
        verdicts.a_real_commit_is_blocked_held_or_approved,
        verdicts.a_search_finds_a_broken_caller,
        verdicts.a_bad_or_missing_signature_stores_nothing,
        verdicts.githubs_own_example_is_understood,
        verdicts.post_overrules_a_forged_approval,
        verdicts.a_fix_is_pushed_diagnosed_and_merged,
        small_teams.a_solo_maintainer_disputes_a_false_finding_and_merges,
        small_teams.two_maintainers_who_both_push_merge_and_backport,
        small_teams.an_admins_hotfix_merges_while_the_provider_is_down,
        agents.a_bots_pull_request_goes_from_blocked_to_green_with_no_person,
        intent.an_empty_class_under_a_full_description_is_blocked_until_the_work_is_done,
        fast_track.a_small_clean_change_needs_no_person_and_any_other_waits_for_one,
        upkeep.sweep_heals_a_dropped_delivery,
        upkeep.doctor_names_what_is_broken,
        upkeep.keys_rotate_under_traffic,
        upkeep.redrive_replays_a_dead_letter,
        upkeep.the_operator_waives_overrides_and_approves,
        upkeep.a_stored_run_is_explained_replayed_and_billed,
        observatory.the_observatory_shows_merged_closed_and_open_pull_requests,
        install.four_apps,
        many_pull_requests,
    ]
    if on_stack:
        return [
            on_aws.an_ordinary_run_is_timed,
            on_aws.doctor_checks_triggers_and_the_schedule,
            *shared,
            on_aws.a_server_moves_to_a_stack,
        ]
    return [*shared, many_pull_requests_and_kills, on_a_server.a_full_disk_loses_nothing_that_was_acknowledged]


def the_guide_is_followed(server: Server) -> None:
    guide.one_command_and_two_buttons_block_a_pull_request(server.world, server.world.programs / "gavel")


def play(scene: Scene, gate: Gate) -> bool:
    print(f"--- {scene.__name__.replace('_', ' ')}")
    started = time.time()
    starts.append((started, scene.__name__))
    if isinstance(gate, Stack):
        gate.world.recorder.scene = scene.__name__
    try:
        gate.world.script()
        scene(gate)
        if gate.apps:
            gate.settle()
    except Exception:
        print(f"{traceback.format_exc()}    FAILED")
        return False
    print(f"    ok, {time.time() - started:.0f} s")
    return True


def write_lines(path: Path, rows: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def keep_records(stack: Stack, out: Path) -> None:
    write_lines(out / "calls.jsonl", map(asdict, stack.world.recorder.calls))
    invocations = (
        {"scene": max(start for start in starts if start[0] <= invocation.started)[1], **asdict(invocation)}
        for invocation in stack.invocations(0)
    )
    write_lines(out / "invocations.jsonl", invocations)
    write_lines(out / "logs.jsonl", sorted(stack.logs(), key=lambda line: line[1]))


starts: list[tuple[float, str]] = [(0, "")]


def play_on_stack(world: World, options: argparse.Namespace, chosen: list[Scene]) -> bool:
    started = time.time()
    world.start(options.programs.resolve(), options.zips.resolve(), options.out)
    world.cdk("bootstrap", f"aws://000000000000/{REGION}", cwd=world.scratch)
    stack = Stack(world, "Gavel", "acme")
    print(f"deployed in {time.time() - started:.0f} s")
    passed = play(on_aws.a_new_stack_lacks_its_keys, stack) and play(install.one_app, stack)
    passed = passed and all([play(scene, stack) for scene in [*chosen, roles.every_call_is_allowed_by_its_role]])
    keep_records(stack, options.out)
    return passed


def play_on_server(world: World, options: argparse.Namespace, chosen: list[Scene]) -> bool:
    world.start_fakes(options.programs.resolve())
    server = Server(world, "first", "umbrella")
    passed = play(the_guide_is_followed, server) and play(install.one_app, server)
    passed = passed and all([play(scene, server) for scene in chosen])
    for gate in Gate.made:
        (options.out / f"{gate.name}.log").write_text(gate.logged())
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zips", type=Path, help="holds gavel-FUNCTION/bootstrap.zip")
    parser.add_argument("--programs", type=Path, required=True, help="holds gavel and gavel-fakes")
    parser.add_argument("--out", type=Path, required=True, help="gets the logs and the recorded calls")
    parser.add_argument("--pulls", type=int, default=200, help="how many pull requests the busiest scenes open")
    parser.add_argument("only", nargs="*", help="play only the scenes whose names hold one of these words")
    options = parser.parse_args()
    chosen = [
        scene
        for scene in scenes(options.pulls, bool(options.zips))
        if any(word in scene.__name__ for word in options.only or [""])
    ]
    if not chosen:
        parser.error("no scene has such a name")
    chosen += [upkeep.no_secret_or_source_is_logged_or_printed]
    options.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

    started = time.time()
    with World() as world:
        passed = (play_on_stack if options.zips else play_on_server)(world, options, chosen)
    print(f"{'passed' if passed else 'FAILED'} in {time.time() - started:.0f} s; the records are in {options.out}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
