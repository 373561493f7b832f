// One participant: their code and pace, what the robot remembers of them, and their consent history.

import { call, getOrNull, route } from "./api.js";
import { button, chip, confirmed, empty, fill, h, table, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { SavedField } from "./field.js";
import { Memories } from "./memories.js";
import { redraw } from "./steady.js";
import { CONSENTS, GIVERS, clock, count, day } from "./wording.js";

/** Each detail's label, and the attributes of its input. */
export const DETAILS = {
  code: ["Your code for them", { maxlength: 40, autocomplete: "off" }],
  rate: ["Speech rate (0.5 to 2)", { type: "number", min: 0.5, max: 2, step: "any", placeholder: "usual" }],
  silence_ms: ["Silence to wait (ms)", { type: "number", min: 100, max: 10000, placeholder: "usual" }],
};

export const detailOf = (name, text) => (text.trim() ? (name === "code" ? text : Number(text)) : null);

export function openParticipant(study, id) {
  const [heading, history, recordings] = [h("div.heading"), h("div"), h("div.row")];
  const memories = new Memories(id, refresh);
  const fields = Object.entries(DETAILS).map(([name, [label, limits]]) => [name, new SavedField(label, h("input", limits))]);
  const content = h(
    "div.sheet",
    { hidden: true },
    heading,
    h("section.card", h("h2", "Code and pace"), h("div.row.details", fields.map(([, each]) => each.element))),
    memories.element,
    h("section.card", h("h2", "Consent history"), history, recordings),
  );
  let fetches = 0;

  async function refresh() {
    const fetch = ++fetches;
    const [person, kept] = await Promise.all([getOrNull(route`participants/${id}`), getOrNull(route`participants/${id}/memories`)]);
    if (fetch !== fetches) return;
    content.hidden = false;
    if (!person || !kept) {
      drafts.forget(id);
      return fill(content, h("div.card", empty("This participant has been deleted", "Or the address is wrong. There is nothing to show.")));
    }
    redraw(
      heading,
      h("a", { href: `#/studies/${study.name}` }, `← ${study.name}`),
      h("h1", person.id),
      chip(person.condition),
      h("span.quiet.spread", count(person.visits, "visit")),
      h("a.button", { href: `#/review/participant/${person.id}` }, "Conversations"),
    );
    for (const [name, each] of fields) each.show(`${id}/${name}`, String(person[name] ?? ""), (...texts) => save(name, each, ...texts));
    memories.show(kept, person.consent.take_part && person.consent.memory);
    redraw(history, table(["When", "Given by", ...Object.values(CONSENTS).map(([short]) => short)], person.consent_history.map(entry)));
    const remain = !person.consent.audio && person.recordings > 0;
    redraw(recordings, remain && [h("p", `${count(person.recordings, "recording")} from before they asked to stop.`), button("Erase recordings", erase, { class: "danger" })]);
  }

  async function save(name, { control }, text, basedOn) {
    try {
      if (control.validity.badInput) throw new Error("That is not a number.");
      await call("PATCH", route`participants/${id}`, { [name]: detailOf(name, text), based_on: { [name]: detailOf(name, basedOn) } });
      toast("Saved.");
    } finally {
      await refresh().catch(() => {});
    }
  }

  async function erase() {
    if (!(await confirmed(`Erase the recordings of ${id}?`, "They go for good. Their words are kept.", "Erase"))) return;
    await call("PATCH", route`participants/${id}/consent`, { audio: false });
    toast("Erased.");
    await refresh();
  }

  return { content, refresh };
}

function entry({ at, given_by, spoken, consent }) {
  return [
    h("span.whole", `${day(at)}, ${clock(at)}`),
    spoken ? "Themselves, to the robot" : (GIVERS[given_by] ?? h("span.quiet", "Not recorded")),
    ...Object.keys(CONSENTS).map((part) => (consent[part] ? "✓ yes" : h("span.quiet", "no"))),
  ];
}
