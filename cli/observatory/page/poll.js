// Asks the server again and again, but never while the page is hidden or paused, and never twice at once.

import { harmless, part } from "./dom.js";

const EVERY_MS = 1500;
const AFTER_TROUBLE_MS = 5000;
const TIMEOUT_MS = 10_000;
const GONE = "The observatory is not answering. If it has stopped, run gavel observe and open its new address.";
const SLOW = `The observatory took over ${TIMEOUT_MS / 1000} seconds to answer, so this page is out of date. It keeps trying.`;

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const read = async (/** @type {Response} */ response) => ({ ok: response.ok, text: await response.text() });
  const { ok, text } = await fetch(`api/${path}`, { signal: AbortSignal.any([signal, timeout]) })
    .then(read)
    .catch(() => ({ ok: false, text: timeout.aborted ? SLOW : GONE }));
  if (!ok) throw new Error(text);
  return JSON.parse(text);
}

/**
 * @param {() => Promise<void>} update
 * @param {AbortSignal} signal Ends it.
 */
export async function poll(update, signal) {
  const trouble = part("trouble");
  for (let first = true; !signal.aborted; first = false) {
    if (first || (part("live").checked && !document.hidden)) {
      const problem = await update().then(
        () => "",
        (error) => harmless(error.message),
      );
      if (signal.aborted) return;
      if (trouble.textContent !== problem) trouble.textContent = problem;
      trouble.hidden = !problem;
    }
    await new Promise((resolve) => setTimeout(resolve, trouble.hidden ? EVERY_MS : AFTER_TROUBLE_MS));
  }
}
