// The four charts. They are lists with their values as text, so they read aloud and need no canvas.

import { card, el, set, sized } from "./dom.js";
import { cost, count, day, dollars, moment, span, words } from "./format.js";

const DAY_MS = 86_400_000;

/** @type {Record<string, string>} The codes that don't read well as words. */
const CAUSES = {
  pull_approval: "Needs a person's approval",
  too_few_approvals: "Has too few approvals",
  changes_requested: "A person requested changes",
  plan_approval: "Needs an approved plan",
  spec_approval: "Needs an approved spec",
  strangers_fork: "From an outside fork",
  quorum_not_met: "A reviewer failed or abstained",
  required_reviewer: "A required reviewer did not pass it",
};

/** @param {Charts} data */
export function charts(data) {
  return [times(data), spending(data), holds(data), overruled(data)];
}

/** @param {Charts} data */
function times({ median_ms, p95_ms, times }) {
  if (median_ms === null || p95_ms === null) return card("Time to verdict", figure("–", "No verdict yet"));
  const short = (/** @type {number} */ seconds) => (seconds < 60 ? `${seconds}s` : `${seconds / 60}m`);
  const bars = times.map(([bound, runs]) => ({
    value: runs,
    text: `${bound ? `Up to ${span(bound * 1000)}` : "Longer"}: ${count(runs, "run")}`,
  }));
  const axis = times.map(([bound]) => (bound ? `≤${short(bound)}` : "more"));
  return card(
    "Time to verdict",
    figure(span(median_ms), `median; 95% within ${span(p95_ms)}`),
    columns(bars, axis, "even"),
  );
}

/** @param {Charts} data */
function spending({ cost: total, spending, step_ms }) {
  const when = step_ms < DAY_MS ? moment : day;
  const bars = spending.map(([time, value]) => ({ value, text: `From ${when(time)}: ${dollars(value)}` }));
  const unpriced = total.unpriced_calls ? `, ${total.unpriced_calls} with no price` : "";
  const axis = [when(spending[0]?.[0] ?? 0), "now"];
  return card("Cost", figure(cost(total), count(total.calls, "model call") + unpriced), columns(bars, axis, "ends"));
}

/** @param {Charts} data */
function holds({ holds }) {
  const total = holds.reduce((sum, [, runs]) => sum + runs, 0);
  const bar = (/** @type {[string, number]} */ [code, runs]) =>
    sized(el("li", el("span", CAUSES[code] ?? words(code)), " ", el("b", runs)), { share: runs / total });
  return card("Holds by cause", figure(String(total), total === 1 ? "hold" : "holds"), el("ul.bars", holds.map(bar)));
}

/** @param {Charts} data */
function overruled({ model_verdicts, overruled }) {
  if (model_verdicts === 0) return card("Model overruled", figure("–", "No model has answered yet"));
  const share = overruled / model_verdicts;
  return card(
    "Model overruled",
    figure(
      share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }),
      `${overruled} of ${count(model_verdicts, "verdict")}`,
    ),
    sized(el("div.meter"), { share }),
    el("p.faint", "The vote computed from the findings was the opposite of what the model said."),
  );
}

/**
 * @param {string} value
 * @param {string} caption
 */
function figure(value, caption) {
  return el("p.figure", el("b", value), " ", el("span.faint", caption));
}

/**
 * @param {{value: number, text: string}[]} bars
 * @param {string[]} axis
 * @param {"even" | "ends"} spread
 */
function columns(bars, axis, spread) {
  const most = Math.max(...bars.map((bar) => bar.value));
  const items = bars.map(({ value, text }) =>
    set(sized(el("li", el("span.spoken", text)), { share: value / most }), { title: text }),
  );
  const labels = el(
    `div.axis.${spread}`,
    axis.map((label) => el("span", label)),
  );
  return [el("ol.columns", items), set(labels, { "aria-hidden": "true" })];
}
