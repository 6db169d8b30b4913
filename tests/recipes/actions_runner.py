"""As much of GitHub's runner as the recipe and the action use. Anything else in them is an error here.

As a program, it prints the action's steps as a workflow, since actionlint reads no other steps.
"""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "examples/workflow.yml").read_text())


@dataclass
class Job:
    """One job on a new machine. `cache` is all that it shares with other jobs, oldest entry first."""

    scratch: Path
    cache: dict[str, Path]
    env: dict[str, str]
    context: dict[str, str]
    status: int = 0
    log: str = ""
    commands: list[str] = field(default_factory=list)

    def run(self) -> "Job":
        self.temp = Path(mkdtemp(dir=self.scratch))
        self.context |= {"runner.temp": str(self.temp), "runner.os": "Linux", "runner.arch": "X64"}
        self.context["github.action_path"] = str(ROOT)
        jobs = [job for job in WORKFLOW["jobs"].values() if self.holds(job["if"])]
        if not jobs:
            return self
        [[use]] = [job["steps"] for job in jobs]
        inputs = {name: given["default"] for name, given in ACTION["inputs"].items()} | use.get("with", {})
        self.context |= {f"inputs.{name}": value for name, value in self.fill_all(inputs).items()}
        self.env |= self.fill_all(use.get("env", {})) | {"RUNNER_TEMP": str(self.temp)}
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "")
            if (self.status == 0 or "always()" in condition) and self.holds(condition):
                outputs = self.shell(step) if "run" in step else self.use_cache(step)
                self.context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
                self.context[f"steps.{step.get('id')}.outcome"] = "failure" if self.status else "success"
        return self

    def value(self, name: str) -> str:
        return self.context.get(name, "") if name.startswith("steps.") else self.context[name]

    def fill(self, text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self.value(found[1]), text)

    def fill_all(self, values: dict[str, str]) -> dict[str, str]:
        return {name: self.fill(text) for name, text in values.items()}

    def holds(self, condition: str) -> bool:
        terms = [term.split(" ") for term in condition.split(" && ") if term not in ("", "always()")]
        return all((self.value(name) == text.strip("'")) == {"==": True, "!=": False}[op] for name, op, text in terms)

    def shell(self, step: Any) -> dict[str, str]:
        assert "${{" not in step["run"], "an expression in a script can inject code"
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH")}
        for file in files.values():
            file.write_text("")
        ran = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.fill(step["working-directory"]),
            env=self.env | self.fill_all(step.get("env", {})) | {name: str(file) for name, file in files.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.status = self.status or ran.returncode
        self.read_log(ran.stdout)
        self.env["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), self.env["PATH"]])
        return dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())

    def read_log(self, text: str) -> None:
        self.log += text
        resume = None
        for line in map(str.strip, text.splitlines()):
            if resume:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.rpartition('::')[2]}::"
            elif line.startswith("::") or "##[" in line:
                self.commands.append(line)

    def use_cache(self, step: Any) -> dict[str, str]:
        assert re.search("@[0-9a-f]{40}$", step["uses"]), "an organisation may require every action to be pinned"
        given = self.fill_all(step["with"])
        path, key = Path(given["path"]), given["key"]
        if step["uses"].startswith("actions/cache/save@"):
            assert key not in self.cache, f"the cache entry {key} can't be replaced"
            if path.exists():
                self.cache[key] = shutil.copytree(path, Path(mkdtemp(dir=self.scratch)) / "entry")
            return {}
        assert step["uses"].startswith("actions/cache/restore@"), step
        if found := [name for name in self.cache if name.startswith(given.get("restore-keys", key))]:
            shutil.copytree(self.cache[found[-1]], path)
        return {"cache-hit": str(key in self.cache).lower(), "cache-primary-key": key}


if __name__ == "__main__":
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    print(json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}, indent=1))
