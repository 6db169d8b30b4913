// Starts Chromium and the programs that it looks at. A visit fails on any error or any request to another origin.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import axe from "axe-core";
import { chromium, type Page } from "playwright-core";

export interface Program {
  /** The next line that it prints. */
  read(): Promise<string>;
  write(line: string): void;
  signal(name: NodeJS.Signals): void;
  ended: Promise<unknown>;
}

export function binary(name: string): string {
  assert(process.env.GAVEL_BIN_DIR, "run tests/observatory.sh, which builds the programs");
  return path.join(process.env.GAVEL_BIN_DIR, name);
}

export function start(t: TestContext, name: string, args: string[] = [], env: NodeJS.ProcessEnv = {}): Program {
  const child = spawn(binary(name), args, {
    // Outside any repository, so that no policy of the checkout applies.
    cwd: tmpdir(),
    env: { PATH: process.env.PATH, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  t.after(() => child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    read: async () => (await lines.next()).value ?? assert.fail(`${name} ended`),
    write: (line) => child.stdin.write(`${line}\n`),
    signal: (name) => child.kill(name),
    ended: once(child, "exit"),
  };
}

export async function visit(t: TestContext, url: string): Promise<{ page: Page; faults: string[] }> {
  const executablePath = process.env.PATH?.split(path.delimiter)
    .map((directory) => path.join(directory, "chromium"))
    .find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  t.after(() => browser.close());
  // Its offset is not whole hours, so a time that is not shown in UTC stands out.
  const timezoneId = "Asia/Kathmandu";
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, locale: "en-GB", timezoneId });
  const faults: string[] = [];
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`it asked for ${request.url()}`));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(url);
  return { page, faults };
}

/** The plain words, outside code, that are split over two lines. It runs in the page. */
function brokenWords(): string[] {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const broken = [];
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest("code, pre, .excerpt, .spoken")) continue;
    for (const word of node.textContent?.matchAll(/(?<!\S)[a-z]{2,20}(?!\S)/gi) ?? []) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}

/** The line numbers that are wider than their column. It runs in the page. */
function crampedNumbers(): string[] {
  const numbers = [...document.querySelectorAll(".excerpt .number")];
  return numbers.filter((number) => number.scrollWidth > number.clientWidth).map((number) => number.textContent);
}

/**
 * Light and dark, wide and narrow: nothing overflows, no word is broken and axe finds nothing.
 * Saves each to GAVEL_SCREENSHOTS, if set.
 */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const width of [360, 1280]) {
    for (const colorScheme of ["dark", "light"] as const) {
      await page.setViewportSize({ width, height: 900 });
      await page.emulateMedia({ colorScheme });
      const [view, directory] = [`${name}-${width}-${colorScheme}`, process.env.GAVEL_SCREENSHOTS];
      if (directory)
        await page.screenshot({ path: path.join(directory, `${view}.png`), fullPage: true, animations: "disabled" });
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${view} overflows`);
      assert.deepEqual(await page.evaluate(brokenWords), [], `${view} breaks words`);
      assert.deepEqual(await page.evaluate(crampedNumbers), [], `${view} has line numbers that overlap`);
      const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
      const found = violations.map(({ id, nodes }) => `${view}: ${id} at ${nodes[0]?.html}`);
      assert.deepEqual(found, []);
    }
  }
}
