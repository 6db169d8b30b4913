// What became of the findings that blocked, and why people waived them.

import { card, el, fold, set, table } from "./dom.js";
import { actor, count, momentOf, title } from "./format.js";
import { link } from "./status.js";

/** @param {Blockers} blockers */
export function blockers({ total, by_reviewer, by_severity, by_principle, waivers }) {
  const { fixed, waived, withdrawn, open, fixed_percent } = total;
  if (fixed + waived + withdrawn + open === 0) return [];
  const share = fixed_percent === null ? "" : ` Of those that are settled, ${fixed_percent}% were fixed.`;
  const cut = waived > waivers.length && el("p.faint", `${count(waived - waivers.length, "older waiver")} not shown.`);
  return [
    card(
      "What became of the blockers",
      el("p.faint", `${fixed} fixed, ${waived} waived, ${withdrawn} withdrawn and ${open} still open.${share}`),
      el(
        "div.groups",
        groups("Reviewer", by_reviewer),
        groups("Severity", by_severity),
        groups("Cited principle", by_principle),
      ),
      waived > 0 && fold("waivers", ["Why they were waived"], el("ol.entries", waivers.map(waiver)), cut),
    ),
  ];
}

/**
 * @param {string} heading
 * @param {Group[]} groups
 */
function groups(heading, groups) {
  const rows = groups.map(({ name, fixed, waived, withdrawn, open }) => [
    name.split(/(?=#)/).flatMap((piece) => [piece, el("wbr")]),
    fixed,
    waived,
    withdrawn,
    open,
  ]);
  return set(table([heading, "Fixed", "Waived", "Withdrawn", "Open"], rows), {
    "aria-label": `Blockers by ${heading.toLowerCase()}`,
  });
}

/** @param {Blockers["waivers"][number]} waived */
function waiver(waived) {
  const { id, description, severity, cited_principle, path, waiver } = waived.finding;
  return el(
    "li",
    el("p.prose", set(link(waived.run, `${title(waived)} ${id}`), { "data-key": waived.run + id }), " ", description),
    waiver && el("p.prose", el("b", `Waived by ${actor(waiver)}: `), waiver.why),
    el("small", [severity, cited_principle, path, waiver && momentOf(waiver)].filter(Boolean).join(" · ")),
  );
}
