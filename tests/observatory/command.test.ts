// The `gavel` program itself, over its own store: observe, review, runs and usage.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { binary, inspect, start, visit } from "./browser.ts";

const DIFF = "diff --git a/sum.py b/sum.py\n--- a/sum.py\n+++ b/sum.py\n@@ -1 +1 @@\n-total = 0\n+total = a + b\n";

test("a review on this machine is watched, listed and billed", async (t) => {
  const cwd = mkdtempSync(path.join(tmpdir(), "gavel-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  writeFileSync(path.join(cwd, "sum.diff"), DIFF);
  const { model } = JSON.parse(await start(t, "gavel-fakes").read());
  const env = { PATH: process.env.PATH, GAVEL_STATE_DIR: cwd, ANTHROPIC_BASE_URL: model, ANTHROPIC_API_KEY: "test" };
  const gavel = async (...args: string[]) => (await promisify(execFile)(binary("gavel"), args, { cwd, env })).stdout;

  const url = await start(t, "gavel", ["observe"], env).read();
  const { page, faults } = await visit(t, url);
  await page.getByRole("heading", { name: "No runs in the last 7 days" }).waitFor();
  await page.locator("#empty").getByText(path.join(cwd, "gavel.db")).waitFor();
  await inspect(page, "empty");
  assert.equal(await gavel("runs"), "No runs in the last 7 days.\n");
  await assert.rejects(gavel("observe", "--port", new URL(url).port), { code: 2, stderr: /can't listen on port/ });

  const slow = JSON.stringify([{ times: 1, reply: { delay_ms: 8000 } }]);
  assert(
    (await fetch(`${model}/_script`, { method: "PUT", headers: { "content-type": "application/json" }, body: slow }))
      .ok,
  );
  const [report] = await Promise.all([
    gavel("review", "--diff", "sum.diff", "--json"),
    page.locator("#runs").getByText("In review 0/1").waitFor(),
  ]);
  await page.locator("#runs").getByText("Approve", { exact: true }).waitFor();
  assert.deepEqual(faults, []);

  const { runs } = JSON.parse(await gavel("runs", "--json"));
  const [{ id, cost }] = runs;
  assert.deepEqual([runs.length, id], [1, JSON.parse(report).run.id]);
  assert.match(await gavel("runs"), new RegExp(`^${id} .* approve .*no finding blocks$`, "m"));

  const took = await page.locator("#runs td:nth-child(4)").innerText();
  assert.match(await gavel("runs"), new RegExp(` approve +${took} `), "the page and the terminal word a time alike");

  const day = (offset: number) => new Date(Date.now() + offset * 86_400_000).toISOString().slice(0, 10);
  const usage = (...format: string[]) => gavel("usage", "--from", day(-1), "--to", day(0), ...format);
  const { total } = JSON.parse(await usage("--json"));
  assert(total.microdollars > 0);
  assert.equal(total.microdollars, cost.microdollars);
  assert.match(await usage(), new RegExp(`^Total .* ${total.dollars}$`, "m"));
  assert.match(await usage("--csv"), new RegExp(`,${total.microdollars},${total.dollars},`));
  await assert.rejects(gavel("usage", "--month", "2027-13"), { code: 2, stderr: /not a month/ });
});
