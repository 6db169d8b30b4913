// The page over this machine's store, while things happen to that store from outside.

import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { start, visit } from "./browser.ts";

test("the store of this machine", async (t) => {
  const top = mkdtempSync(path.join(tmpdir(), "gavel-"));
  t.after(() => rmSync(top, { recursive: true }));
  const { model } = JSON.parse(await start(t, "gavel-fakes").read());
  const env = (state: string) => ({
    GAVEL_STATE_DIR: path.join(top, state),
    ANTHROPIC_BASE_URL: model,
    ANTHROPIC_API_KEY: "test",
  });
  const review = (state: string, name: string) => {
    const diff = path.join(top, `${name}.diff`);
    writeFileSync(diff, `--- a/${name}.py\n+++ b/${name}.py\n@@ -1 +1 @@\n-total = 0\n+total = ${name}\n`);
    return start(t, "gavel", ["review", "--diff", diff], env(state));
  };
  await review("other", "first").ended;
  await review("other", "second").ended;
  const { page, faults } = await visit(t, await start(t, "gavel", ["observe"], env("watched")).read());
  const rows = page.locator("#runs tbody tr");

  await t.test("a review whose terminal is closed becomes a hold", async () => {
    const body = JSON.stringify([{ reply: { delay_ms: 600_000 } }]);
    await fetch(`${model}/_script`, { method: "PUT", headers: { "content-type": "application/json" }, body });
    const running = review("watched", "slow");
    await rows.getByText("In review 0/1").waitFor();
    running.signal("SIGHUP");
    await rows.filter({ hasText: /Hold.*it was interrupted/ }).waitFor();
  });

  await t.test("a store that is replaced is shown, with a notice", async () => {
    copyFileSync(path.join(top, "other/gavel.db"), path.join(top, "watched/gavel.db"));
    await page.getByText("The store was replaced").waitFor();
    await page.getByText("2 runs", { exact: true }).waitFor();
    assert.equal(await rows.filter({ hasText: "Approve" }).count(), 2);
  });

  await t.test("so is one that is deleted", async () => {
    rmSync(path.join(top, "watched"), { recursive: true });
    await page.getByRole("heading", { name: "No runs in the last 7 days" }).waitFor();
    assert(await page.getByText("The store was replaced").isVisible());
    assert.deepEqual(faults, []);
  });
});
