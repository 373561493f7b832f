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

function present(children) {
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

export function button(label, action, attributes = {}) {
  return h("button", { type: "button", onclick: action, ...attributes }, label);
}

export function form(selector, action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    action(event);
  };
  return h(selector, { onsubmit }, ...children);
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

/** Resolves to whether the person went ahead. */
export function confirmed(question, consequence, verb) {
  const choices = h(
    "form.row",
    { method: "dialog" },
    h("button", { value: "", autofocus: true }, "Cancel"),
    h("button.danger", { value: "yes" }, verb),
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
