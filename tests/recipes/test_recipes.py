"""Runs the workflow recipe against the fake GitHub, and the hooks with the real pre-commit.

GAVEL_BIN_DIR holds `gavel` and `gavel-fakes`.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import unittest
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from actions_runner import ROOT, WORKFLOW, Job

PROGRAMS = Path(os.environ["GAVEL_BIN_DIR"]).resolve()
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
BUG = "total = price - shipping"
FINDING = {
    "severity": "high",
    "category": "implementation",
    "in_scope": True,
    "path": "cart.py",
    "line": 1,
    "quote": BUG,
    "cited_principle": "builtin#correctness",
    "description": "It subtracts.\n::error::forged",
    "suggested_fix": "Add. ##[error]forged",
}
# Stands in for a build of some minutes, which tests/install.sh makes for real.
CARGO = f"""#!/bin/sh
[ "$1 $2 $3 $5" = "install --locked --path --root" ] && [ -f "$4/Cargo.toml" ] && echo Compiling &&
  mkdir -p "$6/bin" && printf '#!/bin/sh\\nexec {PROGRAMS}/gavel "$@"\\n' >"$6/bin/gavel" && chmod +x "$6/bin/gavel"
"""


def ask(url: str, body: object = None, method: str | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with DIRECT.open(urllib.request.Request(url, data, {"content-type": "application/json"}, method=method)) as reply:
        return json.loads(reply.read() or "null")


class WithFakes(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(TemporaryDirectory(prefix="gavel-recipes-")))
        fakes = self.enterContext(subprocess.Popen([PROGRAMS / "gavel-fakes"], stdout=subprocess.PIPE))
        self.addCleanup(fakes.kill)
        assert fakes.stdout
        self.urls = json.loads(fakes.stdout.readline())
        (self.scratch / "bin").mkdir()
        # Nothing is inherited, so no real key or endpoint can reach a child.
        self.env = {
            "PATH": f"{self.scratch}/bin:/usr/bin:/bin",
            "HOME": str(self.scratch),
            "ANTHROPIC_BASE_URL": self.urls["model"],
            "GITHUB_API_URL": self.urls["github"],
        }
        answer = {"findings": [FINDING], "verdict": "approve", "confidence": 0.9, "summary": "Fine."}
        self.script({"user": BUG, "reply": {"json": answer}})

    def script(self, *rules: object) -> None:
        ask(f"{self.urls['model']}/_script", rules, "PUT")


class Action(WithFakes):
    def setUp(self) -> None:
        super().setUp()
        for name, text in {"cargo": CARGO, "rustup": "#!/bin/sh\n"}.items():
            (self.scratch / "bin" / name).write_text(text)
            (self.scratch / "bin" / name).chmod(0o755)
        self.cache: dict[str, Path] = {}
        self.run_ids = itertools.count(1)
        self.fake("repos/acme/widgets", act="create")
        self.fake("repos/acme/widgets", act="grant", login="github-actions[bot]", role="write")
        # The pull request's own policy would exempt the bug.
        files = {"cart.py": f"{BUG}\n", ".github/gavel.toml": "exempt = ['*.py']\n"}
        self.fake("repos/acme/widgets", act="open_pull", by="author", files=files)

    def fake(self, path: str, **body: object) -> Any:
        return ask(f"{self.urls['github']}/_fake/{path}", body or None)

    def job(self, event: str = "pull_request", key: str = "test", state: str = "open") -> Job:
        context = {
            "github.event_name": event,
            "github.event.pull_request.number": "1" if event == "pull_request" else "",
            "github.event.pull_request.state": state if event == "pull_request" else "",
            "github.run_id": str(next(self.run_ids)),
            "github.run_attempt": "1",
            "github.token": ask(f"{self.urls['github']}/_fake/users/github-actions%5Bbot%5D/token", {}),
            "secrets.ANTHROPIC_API_KEY": key,
        }
        return Job(self.scratch, self.cache, self.env | {"GITHUB_REPOSITORY": "acme/widgets"}, context).run()

    def push(self, text: str) -> None:
        self.fake("repos/acme/widgets/1", act="push", by="author", files={"cart.py": text})

    def comment(self) -> str:
        [comment] = self.fake("repos/acme/widgets/1")["comments"]
        return str(comment["body"])

    def test_a_blocker_is_annotated_and_outlasts_a_silent_model_through_the_cache(self) -> None:
        first = self.job()
        self.assertEqual(first.status, 1, first.log)
        [annotation] = first.commands
        self.assertTrue(annotation.startswith("::error title=F1 high,file=cart.py,line=1::It subtracts.%0A"))
        self.assertIn("Changes requested", self.comment())

        self.script()
        self.push(f"{BUG}\nother = 1\n")
        second = self.job()
        self.assertEqual(second.status, 1, second.log)
        self.assertIn("Round 2", second.log)
        self.assertEqual(["Compiling" in job.log for job in (first, second)], [True, False])

        fixed = {"id": "F1", "status": "fixed", "path": "cart.py"}
        answer = {"findings": [], "earlier_findings": [fixed], "verdict": "approve", "confidence": 1, "summary": ""}
        self.script({"user": "It subtracts", "reply": {"json": answer}})
        self.fake("repos/acme/widgets/1", act="push", by="author", files={"cart.py": None})
        third = self.job()
        self.assertEqual((third.status, third.commands), (0, []), third.log)
        self.assertIn("Approved", self.comment())

    def test_a_lost_cache_is_reported_and_passes_nothing_that_was_blocked(self) -> None:
        self.job()
        self.cache.clear()
        self.script()
        job = self.job()
        self.assertEqual(job.status, 3, job.log)
        for text in (job.log, job.commands[0], self.comment()):
            self.assertIn("earlier review of this pull request is missing", text)

    def test_the_default_branch_builds_for_every_pull_request(self) -> None:
        built = self.job("push")
        self.assertEqual((built.status, ask(f"{self.urls['model']}/_calls")), (0, []), built.log)
        self.assertNotIn("Compiling", self.job().log)

    def test_a_default_branch_of_any_name_builds(self) -> None:
        triggers = WORKFLOW[True]  # YAML reads `on` as true.
        self.assertIn("master", triggers["push"]["branches"])
        self.assertIn("schedule", triggers)
        self.assertIn("Compiling", self.job("schedule").log)

    def test_an_edit_of_a_merged_pull_request_is_not_reviewed(self) -> None:
        self.assertEqual((self.job(state="closed").log, ask(f"{self.urls['model']}/_calls")), ("", []))

    def test_an_installed_command_is_used(self) -> None:
        (self.scratch / "bin/gavel").symlink_to(PROGRAMS / "gavel")
        job = self.job()
        self.assertEqual((job.status, "Compiling" in job.log), (1, False), job.log)

    def test_a_fork_has_no_key_and_fails(self) -> None:
        job = self.job(key="")
        self.assertEqual(job.status, 2)
        self.assertIn("no model is configured", job.log)


class Hooks(WithFakes):
    def setUp(self) -> None:
        super().setUp()
        (self.scratch / "bin/gavel").symlink_to(PROGRAMS / "gavel")
        self.env["ANTHROPIC_API_KEY"] = "test"
        (self.scratch / ".gitconfig").write_text("[user]\nname = maintainer\nemail = m@example.com\n")
        self.directory = self.scratch
        self.shell("git init -q hooks && git init -q --bare remote && git init -q -b main work")
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", self.scratch / "hooks")
        revision = self.shell("cd hooks && git add -A && git commit -qm Hooks && git rev-parse HEAD").strip()
        hooks = [{"id": "gavel"}, {"id": "gavel-push", "args": ["--threshold", "medium"]}]
        self.directory = self.scratch / "work"
        config = {"repos": [{"repo": str(self.scratch / "hooks"), "rev": revision, "hooks": hooks}]}
        (self.directory / ".pre-commit-config.yaml").write_text(json.dumps(config))
        self.shell(f"{sys.executable} -m pre_commit install -t pre-commit -t pre-push")
        self.shell("echo 'total = 0' >cart.py && git add -A && git commit -m First")
        self.shell("git remote add origin ../remote && git push --no-verify origin main && git checkout -b topic")

    def shell(self, script: str, status: int = 0) -> str:
        ran = subprocess.run(["sh", "-c", script], cwd=self.directory, env=self.env, capture_output=True, check=False)
        output = (ran.stdout + ran.stderr).decode()
        self.assertEqual(ran.returncode, status, output)
        return output

    def test_a_commit_is_refused_for_what_it_holds_and_nothing_else(self) -> None:
        self.shell(f"echo '{BUG}' >cart.py")
        self.assertIn("It subtracts", self.shell("git commit -am Bug", status=1))
        self.assertIn("Passed", self.shell("echo 'a = 1' >a.py && git add a.py && git commit -m Other"))

    def test_a_push_is_refused_for_the_branch_that_it_sends(self) -> None:
        self.shell(f"echo '{BUG}' >cart.py && git commit --no-verify -am Bug && git checkout main")
        self.assertIn("It subtracts", self.shell("git push origin topic", status=1))

    def test_a_run_outside_a_commit_reads_the_branch(self) -> None:
        self.shell(f"echo '{BUG}' >cart.py && git commit --no-verify -am Bug")
        self.assertIn("It subtracts", self.shell(f"{sys.executable} -m pre_commit run --all-files", status=1))

    def test_a_push_of_main_is_reviewed_against_the_only_remote(self) -> None:
        self.shell("git remote rename origin work && git checkout main")
        self.shell(f"echo '{BUG}' >cart.py && git commit --no-verify -am Bug")
        self.assertIn("It subtracts", self.shell("git push work main", status=1))

    def test_the_plain_hook_reads_every_branch_of_a_push(self) -> None:
        shutil.copy(ROOT / "examples/pre-push", self.directory / ".git/hooks/pre-push")
        self.shell("echo 'a = 1' >a.py && git add a.py && git commit -m Clean && git branch clean && git tag v1")
        self.shell(f"echo '{BUG}' >cart.py && git commit --no-verify -am Bug")
        for refs in ("clean topic", "topic clean", "clean HEAD:refs/heads/other"):
            self.assertIn("It subtracts", self.shell(f"git push origin {refs}", status=1))
        self.assertEqual(self.shell("git -C ../remote branch").split(), ["main"])
        self.shell("git push origin clean v1 && git push origin :clean")
