// Shows the view that the address names: the board, or one run.

import { FILTERS, readAddress, restorePlace, runId, savePlace, writeAddress } from "./address.js";
import { updateBoard } from "./board.js";
import { harmless, part } from "./dom.js";
import { get, poll } from "./poll.js";
import { runUpdater } from "./run.js";

let view = new AbortController();
/** False until the view is drawn. Before that the page is too short to be scrolled to its place. */
let isPlaced = false;

function show() {
  view.abort();
  view = new AbortController();
  const { signal } = view;
  const id = runId();
  const draw = id ? runUpdater(id, signal) : () => updateBoard(signal);
  poll(async () => {
    if (!part("source").textContent) nameStore(await get("source", signal));
    await draw();
    if (!isPlaced) restorePlace();
    isPlaced = true;
  }, signal);
}

/** @param {string} source */
function nameStore(source) {
  for (const id of ["source", "empty-source"]) part(id).textContent = harmless(source);
}

function arrive() {
  isPlaced = false;
  for (const id of ["notices", "board", "empty", "run"]) part(id).hidden = true;
  readAddress();
  show();
}

history.scrollRestoration = "manual";
for (const event of ["scrollend", "click", "beforeunload"]) addEventListener(event, () => isPlaced && savePlace());
addEventListener("hashchange", () => {
  arrive();
  document.querySelector("main")?.focus();
});
for (const name of FILTERS) {
  part(name).addEventListener("input", () => {
    writeAddress();
    show();
  });
}
arrive();
