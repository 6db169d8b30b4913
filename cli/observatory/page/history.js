// What happened and when: the run's timeline, and the rounds, waivers and commands of its pull request.

import { card, el, sized } from "./dom.js";
import { actor, momentOf, span } from "./format.js";
import { badge } from "./status.js";

/** @param {Detail} detail */
export function timeline({ row, timeline }) {
  const whole = Math.max(1, ...timeline.map(({ to }) => to - row.started));
  const step = (/** @type {Step} */ { stage, label, from, to }) =>
    sized(
      el(
        `li.${stage ?? "call"}`,
        el("span.name", label),
        el("span.faint", to > from ? span(to - from) : `at ${span(Math.max(0, to - row.started))}`),
      ),
      {
        start: (from - row.started) / whole,
        share: (to - from) / whole,
      },
    );
  const isBare = timeline.length === 0 && !row.stage;
  return card(
    "Timeline",
    el("ol.timeline", timeline.map(step)),
    row.stage && el("p", badge("running", `Now in ${row.stage}`)),
    isBare && el("p.faint", "No stage has recorded a step."),
  );
}

/** @param {Detail} detail */
export function rounds({ row, rounds }) {
  const items = rounds.map(({ number, head }) =>
    el(
      "li",
      `Round ${number} `,
      el("code.faint", head.slice(0, 7)),
      " ",
      head === row.head && number === row.round && badge("this_run"),
    ),
  );
  return items.length > 0 && card("Rounds", el("ol.entries", items));
}

/** @param {Detail} detail */
export function people({ waivers, audits }) {
  const waived = waivers.map(({ finding, act }) => el("li", el("p.prose", el("b", `${finding}: `), act.why), by(act)));
  const audited = audits.map(({ act, what, answer }) => el("li", el("code", what), el("p.prose", answer), by(act)));
  return [
    waived.length > 0 && card("Waivers", el("ol.entries", waived)),
    audited.length > 0 && card("Commands and approvals", el("ol.entries", audited)),
  ];
}

/** @param {Act} act */
function by(act) {
  return el("small", `${actor(act)}${act.operator ? ", as operator" : ""} · ${momentOf(act)}`);
}
