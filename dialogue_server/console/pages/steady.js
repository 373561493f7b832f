// Redrawing what changes by itself, without moving anything from under a person's hand.

import { fill, present } from "./dom.js";

const waiting = new Map();
let pressed = null;

function release() {
  pressed = null;
  // After the click, which is lost if what was pressed has been replaced.
  setTimeout(() => [...waiting].forEach(([parent, children]) => redraw(parent, children)));
}

addEventListener("pointerdown", ({ target }) => (pressed = target), true);
for (const ending of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(ending, release, true);
addEventListener("blur", release);

/** Like `fill`, but never in mid-click, and not if nothing differs. Listeners must look up what they need. */
export function redraw(parent, ...content) {
  const children = present(content).map((child) => (child instanceof Node ? child : new Text(child)));
  waiting.delete(parent);
  if (pressed && parent.contains(pressed)) return void waiting.set(parent, children);
  const old = parent.childNodes;
  if (old.length !== children.length || children.some((child, place) => !child.isEqualNode(old[place]))) fill(parent, children);
}

/**
 * Gives a function from items to rows. While the pointer is over `parent` each keeps its row:
 * newcomers go last, and one that has gone leaves null.
 */
export function steadyOrder(parent, draw) {
  let [ids, pointed] = [[], false];
  parent.addEventListener("pointerenter", () => (pointed = true));
  parent.addEventListener("pointerleave", () => ((pointed = false), draw()));
  return (items, afresh = false) => {
    const byId = new Map(items.map((item) => [item.id, item]));
    ids = [...new Set([...(pointed && !afresh && items.length ? ids : []), ...byId.keys()])];
    return ids.map((id) => byId.get(id) ?? null);
  };
}
