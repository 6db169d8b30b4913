"""Holds what the fake GitHub recorded to GitHub's published OpenAPI descriptions.

    npm ci --prefix tests/contracts
    GAVEL_RECORD_DIR=$PWD/target/recorded cargo test
    python3 tests/contracts/github_shapes.py target/recorded

Fails on a call, parameter or status that GitHub does not describe, on a body of the wrong shape, and on an empty
recording. GraphQL and the pages of the site have no such description, and are left out.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator, Draft202012Validator
from jsonschema.exceptions import best_match

Json = dict[str, Any]

PACKAGES = Path(__file__).parent / "node_modules/@octokit"
UNDESCRIBED = re.compile(r"/graphql$|/_logs/|/_archives/|.*/settings/apps/new$")
# Any call can get these, though few descriptions list them.
GENERAL_ERRORS = {401, 403, 404, 422}
# Any call on a renamed repository gets one of these.
REDIRECTS = {301, 307}
# Parameters that may hold slashes.
LONG_PARAMETERS = {"path", "branch", "basehead", "tree_sha"}


def load(package: str) -> Json:
    text = (PACKAGES / package / "generated/api.github.com.json").read_text()
    return json.loads(text, object_hook=with_null)


def with_null(schema: Json) -> Json:
    """Turns OpenAPI 3.0's `nullable` into JSON Schema."""
    if schema.get("nullable") is not True:
        return schema
    return {"anyOf": [{key: value for key, value in schema.items() if key != "nullable"}, {"type": "null"}]}


def resolve(description: Json, node: Json) -> Json:
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return description["components"][section][name]


def mismatches(description: Json, schema: Json, value: Any) -> Iterator[str]:
    validator = Draft4Validator if description["openapi"].startswith("3.0") else Draft202012Validator
    for error in validator({**schema, "components": description["components"]}).iter_errors(value):
        cause = best_match([error])
        yield f"{cause.json_path}: {cause.message[-160:]}"


class Rest:
    def __init__(self) -> None:
        self.description = load("openapi")
        # An error in the description: an account is a user or an enterprise, never both.
        account = self.description["components"]["schemas"]["installation"]["properties"]["account"]["anyOf"][0]
        account["anyOf"] = account.pop("allOf")
        # A literal segment wins over a parameter.
        templates = sorted(self.description["paths"], key=lambda path: [part[:1] == "{" for part in path.split("/")])
        self.routes = [(re.compile(re.sub(r"\{(.+?)\}", self.parameter, path)), path) for path in templates]

    @staticmethod
    def parameter(found: re.Match[str]) -> str:
        if found[1] == "ref":
            return "(?:heads/)?[^/]+"
        return ".+" if found[1] in LONG_PARAMETERS else "[^/]+"

    def check(self, exchange: Json) -> tuple[str, list[str]]:
        method, paths = exchange["method"], self.description["paths"]
        if exchange["status"] in REDIRECTS:
            return "a redirect", []
        # A redirect leads to the same call, under the repository's id.
        called = re.sub(r"^/repositories/\d+", "/repos/owner/name", exchange["path"])
        for pattern, path in self.routes:
            if method.lower() in paths[path] and pattern.fullmatch(called):
                return f"{method} {path}", list(self.problems(paths[path][method.lower()], exchange))
        return f"{method} {exchange['path']}", ["GitHub has no such call"]

    def problems(self, operation: Json, exchange: Json) -> Iterator[str]:
        status = exchange["status"]
        known = {resolve(self.description, parameter)["name"] for parameter in operation.get("parameters", [])}
        yield from (f"unknown parameter {name}" for name in exchange["query"] if name not in known)
        # Tests send bad bodies on purpose. What the fake accepts, GitHub must accept too.
        if status < 400 and "requestBody" in operation:
            yield from self.body("request", operation["requestBody"], exchange["request"])
        response = operation["responses"].get(str(status))
        if response is None:
            if status not in GENERAL_ERRORS:
                yield f"status {status} is not described"
        elif not exchange["raw"] or status >= 400:
            yield from self.body(f"reply {status}", response, exchange["response"])

    def body(self, side: str, described: Json, value: Any) -> Iterator[str]:
        content = resolve(self.description, described).get("content", {}).get("application/json")
        if content is not None:
            yield from (f"{side} {problem}" for problem in mismatches(self.description, content["schema"], value))


class Webhooks:
    def __init__(self) -> None:
        self.description = load("openapi-webhooks")
        self.newer = load("openapi")
        # An error in the description: this one list of an App's events lacks an event that it describes elsewhere.
        schemas = self.description["components"]["schemas"]
        suite = schemas["webhook-check-suite-rerequested"]["properties"]["check_suite"]
        suite["properties"]["app"]["properties"]["events"]["items"]["enum"].append("merge_group")

    def check(self, webhook: Json) -> tuple[str, list[str]]:
        name = f"{webhook['webhook']}-{webhook['payload'].get('action', '')}".replace("_", "-").rstrip("-")
        description, described = self.description, self.description["webhooks"].get(name)
        if described is None:
            # The REST description is published more often, and has the newest webhooks.
            description, described = self.newer, self.newer["x-webhooks"].get(name)
        if described is None:
            return name, ["GitHub has no such webhook"]
        schema = described["post"]["requestBody"]["content"]["application/json"]["schema"]
        return name, list(mismatches(description, schema, webhook["payload"]))


def outline(value: Any) -> Any:
    """The same for two records that differ only in ids, times and text, so that one of them is enough."""
    if isinstance(value, dict):
        return tuple((key, repr(item) if key == "status" else outline(item)) for key, item in value.items())
    if isinstance(value, list):
        return len(value), frozenset(map(outline, value))
    if isinstance(value, str):
        return re.sub(r"[0-9a-f]{40}|\d+", "0", value)
    return type(value)


def main(directory: str) -> int:
    lines = (line for path in sorted(Path(directory).glob("github-*.jsonl")) for line in path.open(encoding="utf-8"))
    records = {outline(record): record for record in map(json.loads, lines)}.values()
    webhooks = [record for record in records if "webhook" in record]
    exchanges = [record for record in records if "path" in record and not UNDESCRIBED.match(record["path"])]
    if not webhooks or not exchanges:
        print(f"no calls or no webhooks in {directory}: run the tests with GAVEL_RECORD_DIR set", file=sys.stderr)
        return 1
    calls, events = list(map(Rest().check, exchanges)), list(map(Webhooks().check, webhooks))
    problems = Counter(f"{name}: {problem}" for name, found in calls + events for problem in found)
    for problem, count in sorted(problems.items()):
        print(f"{problem} ({count} times)", file=sys.stderr)
    print(
        f"{len(calls)} exchanges with {len(dict(calls))} operations, "
        f"{len(events)} webhooks of {len(dict(events))} kinds: {len(problems)} mismatches"
    )
    return 1 if problems else 0


if __name__ == "__main__":
    recording = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("GAVEL_RECORD_DIR")
    sys.exit(main(recording) if recording else "usage: github_shapes.py RECORD_DIR")
