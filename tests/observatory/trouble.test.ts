// The page when its server hangs or stops.

import assert from "node:assert/strict";
import { test } from "node:test";
import { start, visit } from "./browser.ts";

test("trouble with the server", async (t) => {
  const scene = start(t, "examples/scene");
  const { page } = await visit(t, await scene.read());
  const alert = page.getByRole("alert");
  const assertInView = async () => {
    const box = await alert.boundingBox();
    assert((await page.evaluate<number>("scrollY")) > 500);
    assert(box && box.y >= 0 && box.y + box.height <= 900, `the notice is at ${box?.y}`);
  };
  await page.locator("#runs tbody tr").last().scrollIntoViewIfNeeded();

  await t.test("a request to a server that hangs times out, and the page recovers", async () => {
    scene.signal("SIGSTOP");
    try {
      await alert.getByText("took over 10 seconds").waitFor();
      await assertInView();
    } finally {
      scene.signal("SIGCONT");
    }
    await alert.waitFor({ state: "hidden" });
  });

  await t.test("the notice that the server has stopped is in view on a scrolled page", async () => {
    scene.signal("SIGTERM");
    await alert.getByText("not answering").waitFor();
    await assertInView();
  });
});
