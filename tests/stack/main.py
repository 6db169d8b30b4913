"""Deploys Gavel to an empty emulated account and plays scenes on it. tests/stack.sh builds what this needs."""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import agents
import fast_track
import install
import observatory
import roles
import small_teams
import upkeep
import verdicts
from stack import Stack
from world import REGION, World

Scene = Callable[[Stack], None]


def scenes(pulls: int) -> list[Scene]:
    def many_pull_requests(stack: Stack) -> None:
        verdicts.many_pull_requests_outlast_a_failing_model(stack, pulls)

    return [
        verdicts.a_real_commit_is_blocked_held_or_approved,
        verdicts.a_search_finds_a_broken_caller,
        verdicts.an_ordinary_run_is_timed,
        verdicts.a_bad_or_missing_signature_stores_nothing,
        verdicts.githubs_own_example_is_understood,
        verdicts.post_overrules_a_forged_approval,
        verdicts.a_fix_is_pushed_diagnosed_and_merged,
        small_teams.a_solo_maintainer_disputes_a_false_finding_and_merges,
        small_teams.two_maintainers_who_both_push_merge_and_backport,
        small_teams.an_admins_hotfix_merges_while_the_provider_is_down,
        agents.a_bots_pull_request_goes_from_blocked_to_green_with_no_person,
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


def play(scene: Scene, stack: Stack) -> bool:
    print(f"--- {scene.__name__.replace('_', ' ')}")
    stack.world.recorder.scene, started = scene.__name__, time.time()
    starts.append((started, scene.__name__))
    try:
        stack.world.script()
        scene(stack)
        stack.settle()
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zips", type=Path, required=True, help="holds gavel-FUNCTION/bootstrap.zip")
    parser.add_argument("--programs", type=Path, required=True, help="holds gavel and gavel-fakes")
    parser.add_argument("--out", type=Path, required=True, help="gets the logs and the recorded calls")
    parser.add_argument("--pulls", type=int, default=200, help="how many pull requests the busiest scene opens")
    parser.add_argument("only", nargs="*", help="play only the scenes whose names hold one of these words")
    options = parser.parse_args()
    chosen = [scene for scene in scenes(options.pulls) if any(word in scene.__name__ for word in options.only or [""])]
    if not chosen:
        parser.error("no scene has such a name")
    chosen += [roles.every_call_is_allowed_by_its_role, roles.no_secret_or_source_is_logged_or_printed]
    options.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

    with World() as world:
        started = time.time()
        world.start(options.programs.resolve(), options.zips.resolve(), options.out)
        world.cdk("bootstrap", f"aws://000000000000/{REGION}", cwd=world.scratch)
        stack = Stack(world, "Gavel", "acme")
        print(f"deployed in {time.time() - started:.0f} s")
        passed = play(install.one_app, stack) and all([play(scene, stack) for scene in chosen])
        keep_records(stack, options.out)
    print(f"{'passed' if passed else 'FAILED'} in {time.time() - started:.0f} s; the records are in {options.out}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
