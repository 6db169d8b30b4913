// Each finding, in its code while the change is still stored.

import { card, el, set } from "./dom.js";
import { count, words } from "./format.js";
import { badge } from "./status.js";

const SIGNS = { added: "+", removed: "−", context: " " };

/** @param {Detail} detail */
export function findings({ report, code }) {
  if (!report?.findings.length) return null;
  const { findings, omitted } = report;
  return card(
    "Findings",
    !code &&
      el("p.faint", "This run's source is not stored, so only the quotes are shown. Source is kept for 30 days."),
    findings.map((one) => finding(one, code?.[one.id])),
    omitted.findings > 0 && el("p.faint", `${count(omitted.findings, "more finding")} not shown.`),
  );
}

/**
 * @param {Finding} finding
 * @param {CodeLine[] | undefined} lines
 */
function finding({ id, status, severity, path, line, quote, waiver, note, ...said }, lines) {
  const place = path && el("code.place", line === null ? path : `${path}:${line}`);
  return el(
    "article.finding",
    el("h3", id, " ", badge(status), " ", el("span", severity ? words(severity) : "Unknown severity"), " ", place),
    el("p.prose", said.description),
    lines ? excerpt(lines) : quote && el("pre", quote),
    said.suggested_fix && el("p.prose", el("b", "Suggested fix: "), said.suggested_fix),
    note && el("p.prose", el("b", `${words(status)}: `), note),
    waiver && el("p.prose", el("b", `Waived by ${waiver.who}: `), waiver.why),
    el(
      "small",
      [`Raised by ${said.reviewers.join(", ")}`, said.category, said.cited_principle].filter(Boolean).join(" · "),
    ),
  );
}

/** @param {CodeLine[]} lines */
function excerpt(lines) {
  const row = (/** @type {CodeLine} */ line) =>
    el(
      `div.${line.kind}${line.quoted ? ".quoted" : ""}`,
      el("span.number", line.old),
      el("span.number", line.new),
      el("span.sign", SIGNS[line.kind]),
      el(line.quoted ? "mark" : "span", line.text),
    );
  return set(el("div.excerpt", lines.map(row)), {
    role: "group",
    tabindex: "0",
    "aria-label": "The code around the finding",
  });
}
