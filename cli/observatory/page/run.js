// One run. Its row is polled, and the rest is read again when that changes or a while has passed.

import { query } from "./address.js";
import { card, el, fold, part, redraw, set, table } from "./dom.js";
import { findings } from "./findings.js";
import { cost, count, moment, span, title } from "./format.js";
import { people, rounds, timeline } from "./history.js";
import { get } from "./poll.js";
import { judges, reviewers } from "./reviewers.js";
import { badge, badges, link } from "./status.js";

const NEXT = { merge: "Merge", rework: "Rework", human: "A person decides", retry: "Retry" };
/** A refused command or a dispute that got no ruling leaves the row as it was. */
const REREAD_MS = 5000;

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function runUpdater(id, signal) {
  let shown = "";
  let readAt = 0;
  return async () => {
    const row = JSON.stringify(await get(`rows/${id}`, signal));
    if (row === shown && performance.now() - readAt < REREAD_MS) return;
    /** @type {Detail} */
    const detail = await get(`runs/${id}`, signal);
    document.title = `${title(detail.row)} · Gavel`;
    redraw(part("run"), { detail, back: `#/${query()}` }, draw);
    part("run").hidden = false;
    shown = row;
    readAt = performance.now();
  };
}

/** @param {{detail: Detail, back: string}} view */
function draw({ detail, back }) {
  const { row, report, successor } = detail;
  return [
    set(el("a.back", "← All runs"), { href: back, "data-key": "back" }),
    el("div.toolbar.heading", el("h1", title(row)), badges(row)),
    facts(detail),
    successor && el("p.notice", "This run no longer speaks for the change. ", link(successor, "See the current run")),
    row.state === "overdue" &&
      el("p.notice", "This run passed its deadline with no verdict. It may have been interrupted."),
    !report && row.reason && el("p.notice", `Waiting: ${row.reason}`),
    el(
      "div.panes",
      el("div", report && why(report), findings(detail), reviewers(detail), judges(detail)),
      el("div", timeline(detail), rounds(detail), people(detail), report && files(report)),
    ),
  ];
}

/** @param {Detail} detail */
function facts({ row, base_branch }) {
  const { calls, input_tokens, output_tokens } = row.cost;
  const entries = {
    Next: row.next && NEXT[row.next],
    Author: row.author,
    Commit: [row.head.slice(0, 7), base_branch].filter(Boolean).join(" → "),
    Started: moment(row.started),
    Took: row.verdict_ms !== null && span(row.verdict_ms),
    Cost: `${cost(row.cost)} · ${count(calls, "call")} · ${count(input_tokens + output_tokens, "token")}`,
    Run: el("code", row.id),
  };
  const known = Object.entries(entries).filter(([, value]) => value);
  return el(
    "dl.facts",
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/** @param {RunReport} report */
function why({ reasons, lapsed = [], summary }) {
  const ignored = lapsed.map((lapse) => el("p.prose", el("b", "Not counted: "), lapse));
  return card(
    "Why",
    tree(reasons),
    ignored,
    summary && el("p.summary", el("span.faint", "A model's summary: "), summary),
  );
}

/**
 * @param {Reason[]} reasons
 * @param {string} [above] The code of the reason that they explain.
 * @returns {HTMLElement}
 */
function tree(reasons, above) {
  const branch = (/** @type {Reason} */ { code, message, because }) =>
    el("li", message, " ", code !== above && el("code.faint", code), because && tree(because, code));
  return el("ul.tree", reasons.map(branch));
}

/** @param {RunReport} report */
function files({ files, omitted }) {
  if (files.length === 0) return null;
  const rows = files.map(({ path, status, reason }) => [
    [el("code", path), reason && el("small", reason)],
    badge(status),
  ]);
  const cut = omitted.files > 0 && el("p.faint", `${count(omitted.files, "more file")} not shown.`);
  return card(
    "Files",
    fold("files", [count(files.length + omitted.files, "changed file")], table(["Path", "Status"], rows), cut),
  );
}
