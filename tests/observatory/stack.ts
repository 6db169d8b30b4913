// The page over a stack on the emulator, or a server. tests/stack/observatory.py opens the pull requests, and runs this.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, visit } from "./browser.ts";

test("a running gate", async (t) => {
  const [url, repository, title] = process.argv.slice(2);
  assert(url && repository && title, "run tests/stack.sh observatory");
  const { page, faults } = await visit(t, url);
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  const row = (number: number) => page.locator("#runs tbody tr").filter({ hasText: `${repository}#${number}` });

  await t.test("lists a merged, a closed and an open pull request", async () => {
    await page.getByText(title).first().waitFor();
    await page.getByLabel("Filter runs").fill(repository);
    await page.getByText("3 runs", { exact: true }).waitFor();
    assert.match(await row(1).innerText(), /Approve Merged.*\$0\.\d*[1-9]/s);
    assert.match(await row(2).innerText(), /Request changes Closed/);
    assert.match(await row(3).innerText(), /Request changes\s+1 finding/);
    assert.match(await card("What became of the blockers").innerText(), /and 1 still open/);
    await inspect(page, "stack-board");
  });

  await t.test("shows the closed one's finding in its code, its answer and its timeline", async () => {
    await row(2).getByRole("link").click();
    await page.locator(".heading").getByText("Closed").waitFor();
    await page.getByText("Raw answer of code").click();
    assert.match(await card("Findings").locator("mark").innerText(), /eval\(request\.query\)/);
    assert.match(await card("Reviewers").innerText(), /Approve\s+No go Overruled.*This line is wrong/s);
    assert.match(await card("Timeline").innerText(), /Planned 2 tasks.*Asked anthropic.*Posted to GitHub/s);
  });

  await t.test("asked no other origin and raised no error", () => assert.deepEqual(faults, []));
});
