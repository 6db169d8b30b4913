// The board: runs in the stages, the charts and the list.

import { query } from "./address.js";
import { blockers } from "./blockers.js";
import { charts } from "./charts.js";
import { el, part, redraw, table } from "./dom.js";
import { cost, count, moment, span, words } from "./format.js";
import { get } from "./poll.js";
import { badge, badges, runLink } from "./status.js";

const JOBS = {
  dispatch: "Reads the change",
  review: "Asks the models",
  lookup: "Serves code to reviewers",
  aggregate: "Checks the evidence",
  decide: "Computes the verdict",
  post: "Writes to GitHub",
};

/** @param {AbortSignal} signal */
export async function updateBoard(signal) {
  /** @type {Overview} */
  const overview = await get(`board${query()}`, signal);
  const { days, total, matched, unread, unreadable, runs } = overview;
  const period = days === 1 ? "today (UTC)" : `in the last ${days} days`;
  const isEmpty = total + unread + unreadable === 0;
  document.title = "Gavel observatory";
  part("notices").hidden = false;
  part("empty").hidden = !isEmpty;
  part("board").hidden = isEmpty;
  part("empty-period").textContent = period;
  part("period").textContent = `Runs ${period}`;
  part("count").textContent = `${runs.length < matched ? `The newest ${runs.length} of ` : ""}${count(matched, "run")}`;
  redraw(part("notices"), notices(overview), (texts) => texts.map((text) => el("p.notice", text)));
  redraw(part("stages"), overview.stages, (stages) => stages.map(stage));
  redraw(part("charts"), overview.charts, charts);
  redraw(part("blockers"), overview.blockers, blockers);
  redraw(part("runs"), runs, (rows) => [rows.length ? list(rows) : el("p.faint", "No run matches.")]);
}

/** @param {Overview} overview */
function notices({ total, unread, unreadable, cut, replaced }) {
  return [
    replaced && `The store was replaced, as seen on ${moment(replaced)}. This page shows what it holds now.`,
    cut && `This period has more runs. The list and the charts cover the newest ${count(total + unread, "run")}.`,
    unread > 0 && `Still reading ${count(unread, "older run")}.`,
    unreadable > 0 && `${count(unreadable, "run")} can't be read from the store.`,
  ].filter((text) => text);
}

/** @param {Overview["stages"][number]} here */
function stage({ stage, count, runs }) {
  const chip = (/** @type {Row} */ row) => el("li", runLink(row), row.answers && el("span", row.answers.join("/")));
  return el(
    `li.stage.${stage}.${count ? "active" : "idle"}`,
    el("h2", words(stage), " ", el("span.tally", count)),
    el("p.faint", JOBS[stage]),
    el("ul", runs.map(chip), count > runs.length && el("li.faint", `and ${count - runs.length} more`)),
  );
}

/** @param {Row[]} rows */
function list(rows) {
  const cells = (/** @type {Row} */ row) => [
    [
      runLink(row),
      el("small", [row.author, row.head.slice(0, 7), row.round && `round ${row.round}`].filter(Boolean).join(" · ")),
    ],
    badges(row),
    [row.reason && el("span.reason", row.reason), row.overruled > 0 && badge("overruled", "Model overruled")],
    row.verdict_ms === null ? "" : span(row.verdict_ms),
    cost(row.cost),
    moment(row.started),
  ];
  return table(["Change", "State", "Why", "Took", "Cost", "Started"], rows.map(cells));
}
