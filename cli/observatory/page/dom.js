// The only way onto the page. A string always becomes a text node, with steering characters spelled out.

/** @typedef {Node | string | number | null | undefined | false} Child */

const STEERING = /(?![\t\n\r])[\p{Cc}\p{Bidi_Control}]/gu;

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/** @param {string} text */
export function harmless(text) {
  return text.replace(STEERING, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/**
 * @param {string} name A tag and its classes, such as `p.faint`.
 * @param {(Child | Child[])[]} children
 */
export function el(name, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...nodes(children.flat()));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string>} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, harmless(value));
  return element;
}

/**
 * Sets shares from 0 to 1 for the style sheet to draw.
 * @param {HTMLElement} element
 * @param {Record<string, number>} shares
 */
export function sized(element, shares) {
  for (const [name, share] of Object.entries(shares)) element.style.setProperty(`--${name}`, `${(share || 0) * 100}%`);
  return element;
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * Draws only when `data` has changed. Elements with a `data-key` keep their focus and stay open.
 * @template T
 * @param {HTMLElement} parent
 * @param {T} data
 * @param {(data: T) => Child[]} draw
 */
export function redraw(parent, data, draw) {
  const version = JSON.stringify(data);
  if (drawn.get(parent) === version) return;
  drawn.set(parent, version);
  const keyOf = (/** @type {Element | null} */ element) => element?.closest("[data-key]")?.getAttribute("data-key");
  const focused = parent.contains(document.activeElement) && keyOf(document.activeElement);
  const open = new Set([...parent.querySelectorAll("details[open]")].map(keyOf));
  parent.replaceChildren(...nodes(draw(data)));
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("[data-key]"))) {
    if (open.has(keyOf(element))) element.toggleAttribute("open", true);
    if (keyOf(element) === focused) (element.querySelector("summary") ?? element).focus({ preventScroll: true });
  }
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function card(title, ...children) {
  return set(el("section.card", el("h2", title), ...children), { "aria-label": title });
}

/**
 * @param {string} key
 * @param {Child[]} summary
 * @param {(Child | Child[])[]} children
 */
export function fold(key, summary, ...children) {
  return set(el("details", el("summary", summary), ...children), { "data-key": key });
}

/**
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const cells = (/** @type {(Child | Child[])[]} */ row) => row.map((cell) => el("td", cell));
  const head = el(
    "tr",
    headings.map((heading) => el("th", heading)),
  );
  return el(
    "table",
    el("thead", head),
    el(
      "tbody",
      rows.map((row) => el("tr", cells(row))),
    ),
  );
}

/** @param {Child[]} children */
function nodes(children) {
  const present = children.filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : harmless(String(child))));
}
