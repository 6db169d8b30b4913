"""Deploys an unpacked release archive on the emulator, as someone with no Rust would, and sets up its App."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from install import set_up
from stack import Stack
from world import REGION, World


def drop_rust_from_path() -> None:
    directories = os.environ["PATH"].split(os.pathsep)
    rustless = [each for each in directories if not any(shutil.which(tool, path=each) for tool in ("cargo", "rustc"))]
    os.environ["PATH"] = os.pathsep.join(rustless)


@contextmanager
def released_world(release: Path, fakes: Path) -> Iterator[World]:
    drop_rust_from_path()
    with TemporaryDirectory() as directory, World() as world:
        programs = Path(directory)
        (programs / "gavel").symlink_to(release / "bin/gavel")
        (programs / "gavel-fakes").symlink_to(fakes)
        world.infra = release / "infra"
        # The archive's own cdk.json has to find the zips.
        world.start(programs, None, programs)
        yield world


def deploy(world: World, **settings: object) -> Stack:
    path = world.infra / "cdk.json"
    app = json.loads(path.read_text())
    path.write_text(json.dumps(app | {"context": app["context"] | settings}))
    world.cdk("bootstrap", f"aws://000000000000/{REGION}", cwd=world.scratch)
    stack = Stack(world, "Gavel", "acme")
    set_up(stack)
    return stack
