// The address holds the view and the filters, and its history entry the scroll position, so reload and Back keep all.

import { part } from "./dom.js";

export const FILTERS = ["text", "state"];

/** The filters as the controls have them. */
export function query() {
  const chosen = FILTERS.map((name) => [name, part(name).value]).filter(([, value]) => value);
  return chosen.length ? `?${new URLSearchParams(chosen)}` : "";
}

/** The run that the address names, if any. */
export function runId() {
  return location.hash.match(/^#\/runs\/([\w-]+)(\?|$)/)?.[1];
}

/** Sets the controls from the address. A link to a run names no filters, so it takes those that it was found with. */
export function readAddress() {
  const [, given] = location.hash.split("?");
  if (runId() && !given) return writeAddress();
  const filters = new URLSearchParams(given);
  for (const name of FILTERS) part(name).value = filters.get(name) ?? "";
}

export function writeAddress() {
  history.replaceState(history.state, "", (location.hash.split("?")[0] || "#/") + query());
}

export function savePlace() {
  history.replaceState({ top: scrollY }, "");
}

export function restorePlace() {
  scrollTo(0, history.state?.top ?? 0);
}
