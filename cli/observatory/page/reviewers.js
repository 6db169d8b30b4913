// What each model said, beside what code made of it, and its answer as it came.

import { card, el, fold, table } from "./dom.js";
import { count, words } from "./format.js";
import { badge } from "./status.js";

/** @param {Detail} detail */
export function reviewers({ report, answers, answers_left_out }) {
  const rows = (report?.reviewers ?? []).map(({ name, models, model_verdict, vote, overruled }) => [
    [el("b.name", name), el("small.name", models.join(", "))],
    model_verdict ? badge(model_verdict) : badge("none", "No verdict"),
    [badge(vote), " ", overruled && badge("overruled")],
  ]);
  if (rows.length + answers.length === 0) return null;
  return card(
    "Reviewers",
    rows.length > 0 && table(["Reviewer", "The model said", "Gavel computed"], rows),
    report?.without_look_ups && el("p.notice", `Reviewed without look-ups: ${report.without_look_ups}`),
    answers.map(answer),
    answers_left_out > 0 && el("p.faint", `${count(answers_left_out, "more answer")} not shown.`),
  );
}

/** @param {Detail} detail */
export function judges({ appeals }) {
  return appeals.length > 0 && card("Judges", appeals.map(judge));
}

/**
 * @param {Judged} judged
 * @param {number} index
 */
function judge({ path, act, turns, answer }, index) {
  return fold(
    `judge-${index}`,
    ["Raw ruling in ", el("code", path), el("span.faint", ` · disputed by ${act.who}`)],
    turns.flatMap(turn),
    answer ? attempt(answer, "Ruling") : el("p.faint", "The judge gave no answer, or its raw text has expired."),
  );
}

/** @param {Heard} heard */
function answer({ ballot: { id, reviewer, reply }, remembered, turns, attempts }) {
  const said = reply === "no_verdict" ? reply : (reply.cast?.says ?? Object.keys(reply).join());
  const fault = reply !== "no_verdict" && (reply.invalid ?? reply.missing ?? reply.unaffordable);
  return fold(
    id,
    [
      `Raw answer of ${reviewer}`,
      el("span.faint", ` · ${words(said)}${remembered ? " · remembered from an earlier run" : ""}`),
    ],
    fault && el("p.prose", fault),
    turns.flatMap(turn),
    attempts
      ? attempts.flatMap((one, index) => attempt(one, index ? "Repair" : "Answer"))
      : el("p.faint", "The raw text has expired. It is kept for 30 days."),
  );
}

/** @param {Turn} turn */
function turn({ attempt: asked, served }) {
  return [
    ...attempt(asked, "Asked for code"),
    ...(served?.results.flatMap(lookUp) ?? []),
    served?.unavailable && el("p.prose", el("b", "Not served: "), served.unavailable),
  ];
}

/** @param {LookUpResult} result */
function lookUp({ asked: { kind, text, path }, excerpts, names, note }) {
  const found = excerpts.flatMap(({ path, first_line, lines }) => [
    `${path}:${first_line}`,
    ...lines.map((line) => `  ${line}`),
  ]);
  return [
    el("p", el("b", words(kind)), " ", el("code", [text, path].filter(Boolean).join(" in "))),
    found.length + names.length > 0 && el("pre", [...found, ...names].join("\n")),
    note && el("small", note),
  ];
}

/**
 * @param {Attempt} attempt
 * @param {string} label
 */
function attempt({ text, stopped, passed_over, call }, label) {
  const about = [label, call.model, `${count(call.input_tokens, "token")} in, ${call.output_tokens} out`, stopped];
  return [
    ...passed_over.map((failure) => el("small", `Passed over: ${failure}`)),
    el("small", about.filter(Boolean).join(" · ")),
    el("pre", text),
  ];
}
