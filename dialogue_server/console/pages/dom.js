// Building the page. Strings only ever become text nodes, so nothing that is said can be markup.

/** `h("p.quiet", {title: "…"}, "text", child)`. Keys that begin with "on" are listeners. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function furnish(element, classes, rest) {
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

export function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

/** Replace the children, and give the keyboard's focus back to the one with the same `data-key`. */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...present(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

let toastTimer;

export function toast(text, failed = false) {
  const place = document.getElementById("toast");
  fill(place, h(failed ? "p.failed" : "p", failed ? "⚠ " : "✓ ", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), failed ? 10_000 : 2500);
}

/** It is not begun again while it is under way. */
function oneAtATime(action) {
  let isBusy = false;
  return async (event) => {
    if (isBusy) return;
    isBusy = true;
    try {
      await action?.(event);
    } finally {
      isBusy = false;
    }
  };
}

/** With `once`, a double click is one click. */
export function button(label, action, { once, ...attributes } = {}) {
  const act = oneAtATime(action);
  return h("button", { type: "button", onclick: (event) => (once && event.detail > 1) || act(event), ...attributes }, label);
}

/** A double click submits it once. */
export function form(selector, action, ...children) {
  const act = oneAtATime(action);
  const onclick = (event) => {
    if (event.detail > 1 && event.target.closest("button")?.type === "submit") event.preventDefault();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    act(event);
  };
  return h(selector, { onsubmit, onclick }, ...children);
}

export const field = (label, control) => h("label.field", h("span", label), control);
export const tick = (label, input) => h("label.tick", input, h("span", label));
export const chip = (text, kind) => h(kind ? `span.chip.${kind}` : "span.chip", text);
export const option = (value, label = value) => h("option", { value }, label);
export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", ...advice));

export function table(heads, rows) {
  const head = h("thead", h("tr", heads.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))));
  return h("div.wide", h("table", head, body));
}

/** Resolves to whether the person went ahead. Any `fields` must be filled in to do so. */
export function confirmed(question, consequence, verb, fields = [], kind = "danger") {
  const choices = h(
    "form",
    // The second half of the double click that opened it chooses nothing.
    { method: "dialog", onclick: (event) => event.detail > 1 && event.preventDefault() },
    fields,
    h("div.row", h("button", { value: "", autofocus: true, formnovalidate: true }, "Cancel"), h(`button.${kind}`, { value: "yes" }, verb)),
  );
  const dialog = h("dialog", { "aria-label": question }, h("h2", question), h("p", consequence), choices);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
