// Shows the view that the address names: the board, or one run.

import { updateBoard } from "./board.js";
import { part } from "./dom.js";
import { get, poll } from "./poll.js";
import { runUpdater } from "./run.js";

let view = new AbortController();

function show() {
  view.abort();
  view = new AbortController();
  const { signal } = view;
  const id = location.hash.match(/^#\/runs\/([\w-]+)$/)?.[1];
  poll(id ? runUpdater(id, signal) : () => updateBoard(signal), signal);
}

addEventListener("hashchange", () => {
  for (const id of ["board", "empty", "run"]) part(id).hidden = true;
  document.querySelector("main")?.focus();
  scrollTo(0, 0);
  show();
});
for (const id of ["text", "state"]) part(id).addEventListener("input", show);
show();
part("source").textContent = await get("source", new AbortController().signal);
