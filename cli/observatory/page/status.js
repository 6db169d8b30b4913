// Badges and links that name a run's state. Colour never carries it alone.

import { el, set } from "./dom.js";
import { title, words } from "./format.js";

const TONES = {
  good: ["approve", "go", "fixed", "reviewed"],
  bad: ["request_changes", "no_go", "no-go", "blocking", "unread"],
  wary: ["hold", "overdue", "unverified", "disputed", "discarded", "overruled"],
  busy: ["running", "waived", "vouched", "withdrawn"],
};

/**
 * @param {string} state
 * @param {string} [label]
 */
export function badge(state, label = words(state)) {
  const [tone] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? ["plain"];
  return el(`span.badge.${tone}`, label);
}

/** @param {Row} row */
export function badges({ state, standing, stage, answers }) {
  const doing = `In ${stage}${answers ? ` ${answers[0]}/${answers[1]}` : ""}`;
  const own = state === "running" ? badge(state, doing) : badge(state);
  if (standing === "current") return [own];
  return state === "stopped" ? [badge(standing)] : [own, " ", badge(standing)];
}

/**
 * @param {string} id
 * @param {string} label
 */
export function link(id, label) {
  return set(el("a", label), { href: `#/runs/${encodeURIComponent(id)}`, "data-key": id });
}

/** @param {Row} row */
export function runLink(row) {
  return link(row.id, title(row));
}
