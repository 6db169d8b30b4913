// The page, over a week of pull requests that the real stages reviewed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, start, visit } from "./browser.ts";

test("the page", async (t) => {
  const scene = start(t, "examples/scene");
  const url = await scene.read();
  const { page, faults } = await visit(t, url);
  const act = async (name: string) => {
    scene.write(name);
    assert.equal(await scene.read(), "done");
  };
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  const shows = async (name: string, text: RegExp) => assert.match(await card(name).innerText(), text);
  const rows = page.locator("#runs tbody tr");
  const open = async (name: string) => {
    await page.getByRole("link", { name: "Gavel observatory" }).click();
    await rows.getByRole("link", { name, exact: true }).first().click();
    await page.getByRole("heading", { name, exact: true }).waitFor();
  };

  await t.test("follows a run through the stages, and keeps the keyboard's place", async () => {
    await rows.getByRole("link").first().focus();
    await act("open");
    for (const stage of ["review", "lookup", "aggregate", "decide", "post"]) {
      await page.locator(`.stage.${stage}`).getByRole("link", { name: "acme/widgets#2" }).waitFor();
      if (stage === "review") {
        assert.match(await rows.first().innerText(), /In review 0\/3/);
        assert.equal(await page.locator(":focus").innerText(), "acme/widgets#1");
        await page.locator(":focus").blur();
        await inspect(page, "board");
      }
      await act(stage);
    }
    await page.locator(".stage.active").waitFor({ state: "detached" });
    assert.match(await rows.first().innerText(), /acme\/widgets#2.*Approve/s);
  });

  await t.test("shows what a reviewer looked up", async () => {
    await open("acme/widgets#2");
    await page.getByText("Raw answer of code").click();
    await shows("Timeline", /Served 1 look-up/);
    await shows("Reviewers", /Asked for code.*Search Unauthorized\(.*src\/client\.py:\d.*raise Unauthorized/s);
    await inspect(page, "look-ups");
    await page.goto(url);
  });

  await t.test("charts the runs and filters them", async () => {
    await shows("Holds by cause", /Draft\s+3/);
    await shows("Model overruled", /5 of \d+ verdicts/);
    await shows("Cost", /\$0\.\d*[1-9]/);
    await shows("Time to verdict", /\d s median/);
    await page.getByLabel("Filter runs").fill("widgets#1");
    await page.getByText("2 runs", { exact: true }).waitFor();
    await page.getByLabel("State").selectOption("superseded");
    await page.getByText("1 run", { exact: true }).waitFor();
    await rows.getByRole("link").click();
    await page.getByRole("link", { name: "See the current run" }).click();
    await card("Rounds")
      .getByText(/Round 2.*This run/)
      .waitFor();
    await page.goto(url);
  });

  await t.test("the state filter narrows the charts and the blockers too", async () => {
    await page.getByLabel("State").selectOption("approve");
    await card("Holds by cause").getByText("0 holds").waitFor();
    await shows("Model overruled", / 0 of \d+ verdicts/);
    assert.equal(await card("What became of the blockers").count(), 0);
  });

  await t.test("reload and Back keep the filters and the place", async () => {
    const top = () => page.evaluate<number>("scrollY");
    const filters = () => Promise.all(["Filter runs", "State"].map((name) => page.getByLabel(name).inputValue()));
    await page.getByLabel("Filter runs").fill("acme/gears #");
    assert.equal(await page.evaluate("location.href"), `${url}#/?text=acme%2Fgears+%23&state=approve`);
    // The filter redraws the list, which would take away the row that is being scrolled to.
    await rows.filter({ hasNotText: "acme/gears#" }).first().waitFor({ state: "detached" });
    await rows.last().scrollIntoViewIfNeeded();
    const place = await top();
    assert(place > 300);
    const assertAsLeft = async () => {
      await rows.last().waitFor();
      assert.deepEqual([await filters(), await top()], [["acme/gears #", "approve"], place]);
    };
    await page.reload();
    await assertAsLeft();

    await rows.last().getByRole("link").click();
    await card("Timeline").waitFor();
    assert.equal(await top(), 0);
    await page.reload();
    await card("Timeline").waitFor();
    await page.goBack();
    await assertAsLeft();

    await page.goForward();
    await page.getByRole("link", { name: "All runs" }).click();
    await rows.last().waitFor();
    assert.deepEqual(await filters(), ["acme/gears #", "approve"]);
    await page.goto(url);
  });

  await t.test("counts what became of the blockers, with the waivers' reasons", async () => {
    await shows("What became of the blockers", /0 fixed, 1 waived, 0 withdrawn and 2 still open/);
    assert.match(await page.getByLabel("Blockers by severity").innerText(), /low\s+0\s+1\s+0\s+0/);
    await page.getByText("Why they were waived").click();
    await shows("What became of the blockers", /acme\/widgets#1 F2.*Waived by admin: it goes away/s);
    await inspect(page, "blockers");
  });

  await t.test("shows every time in UTC", async () => {
    const { runs } = await (await fetch(`${url}api/board?text=widgets%231`)).json();
    const clock = new Date(runs[0].started).toISOString().slice(11, 16);
    await open("acme/widgets#1");
    const text = await page.locator("main").innerText();
    assert.match(text, new RegExp(`Started\\s+\\d+ \\w+, ${clock} UTC`));
    await shows("Waivers", /admin · \d+ \w+, \d\d:\d\d UTC/);
    assert.doesNotMatch(text, /\d\d:\d\d(?! UTC)/);
  });

  await t.test("explains a run, and notices a waiver while it is open", async () => {
    await open("acme/widgets#1");
    assert.match(await card("Findings").locator("mark").first().innerText(), /self\.token\) {2}# retry/);
    await shows("Findings", /fresh = self\.tokens\.refresh\(\)/);
    await shows("Reviewers", /Approve\s+No go Overruled/);
    await shows("Why", /blocking_finding/);
    await shows("Timeline", /Planned 2 tasks.*Asked anthropic.*Posted to GitHub/s);
    await shows("Waivers", /F2: it goes away/);
    await page.getByText("Raw answer of code").click();
    await inspect(page, "run");
    await act("waive");
    await page.locator(".heading").getByText("Approve").waitFor();
    await shows("Commands and approvals", /waive F1 the caller retries/);
    await shows("Reviewers", /"verdict":"approve"/);
    await page.getByRole("link", { name: "All runs" }).click();
    await rows.filter({ hasText: /a waiver let it pass: F1, F2\s*Model overruled\s*\d+ s/ }).waitFor();
  });

  await t.test("shows a disputed and a withdrawn finding with their rulings, and counts them", async () => {
    await act("dispute");
    await open("acme/widgets#3");
    await shows(
      "Findings",
      /F1\s+Refuted, but a person must confirm.*Disputed by author: the rate is defined.*only a person clears/s,
    );
    await shows("Findings", /F2\s+Withdrawn.*On appeal.*src\/rates\.py:1\s+DEFAULT_RATE = load_rate/s);
    await page.getByText("Raw ruling in").first().click();
    await shows("Judges", /Asked for code.*Search DEFAULT_RATE =.*src\/rates\.py:1.*Ruling.*"refuted"/s);
    await inspect(page, "appeals");
    await page.getByRole("link", { name: "All runs" }).click();
    await page.getByText("0 fixed, 2 waived, 1 withdrawn and 2 still open").waitFor();
  });

  await t.test("a long model name fits a phone, and five-digit line numbers stay apart", async () => {
    await act("wide");
    await open("acme/tables#1");
    await shows("Reviewers", /qwen3_coder_480b/);
    await shows("Findings", /11999\s+11999/);
    await inspect(page, "wide");
  });

  await t.test("shows a dispute that got no ruling, without a reload", async () => {
    await act("dispute in an outage");
    await card("Commands and approvals")
      .getByText(/no ruling on F1.*the key is refused/)
      .waitFor();
  });

  await t.test("shows hostile text as text", async () => {
    await act("hostile");
    await open("acme/gears#27");
    await page.getByText("Raw answer of code").click();
    await shows("Findings", /src\/<b>page\.py:1.*<img src=\/hostile .*<\/script>\\u\{202e\}.*\[masked\]/s);
    for (const name of ["Reviewers", "Why", "Commands and approvals"]) await shows(name, /<img src=\/hostile/);
    assert.equal(await page.locator("main :is(img, script)").count(), 0);
    assert.equal(await page.title(), "acme/gears#27 · Gavel");
    assert.doesNotMatch(await page.content(), /ghp_|\u202e/);
    await inspect(page, "hostile");
  });

  await t.test("asked no other origin and raised no error", () => assert.deepEqual(faults, []));
});
