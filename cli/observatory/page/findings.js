// Each finding, in its code while the change is still stored.

import { card, el, set } from "./dom.js";
import { actor, count, words } from "./format.js";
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
    el(
      "h3",
      id,
      " ",
      badge(status, status === "disputed" ? "Refuted, but a person must confirm" : undefined),
      " ",
      el("span", severity ? words(severity) : "Unknown severity"),
      " ",
      place,
    ),
    el("p.prose", said.description),
    lines ? excerpt(lines) : quote && el("pre", quote),
    said.suggested_fix && el("p.prose", el("b", "Suggested fix: "), said.suggested_fix),
    said.replacement && [
      el("p", el("b", `Replace lines ${said.replacement.from_line} to ${said.replacement.to_line} with:`)),
      el("pre", said.replacement.new_text),
    ],
    note && el("p.prose", el("b", status === "fixed" ? "Fixed: " : "Unverified: "), note),
    said.appeal && appeal(said.appeal),
    waiver && el("p.prose", el("b", `Waived by ${actor(waiver)}: `), waiver.why),
    el(
      "small",
      [`Raised by ${said.reviewers.join(", ")}`, said.category, said.cited_principle].filter(Boolean).join(" · "),
    ),
  );
}

/** @param {Appeal} appeal */
function appeal({ act, outcome, reason, proof }) {
  return [
    el("p.prose", el("b", `Disputed by ${act.who}: `), act.why),
    el("p.prose", el("b", `On appeal, ${outcome}. `), reason),
    ...(proof?.line ? [el("code.faint", `${proof.path}:${proof.line}`), el("pre", proof.quote)] : []),
  ];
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
