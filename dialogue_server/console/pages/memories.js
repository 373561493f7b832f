// What the robot remembers of a participant. Each memory keeps its own row, so that typing in one
// is never disturbed by a change to another.

import { call, route } from "./api.js";
import { button, confirmed, fill, form, h, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { SavedField } from "./field.js";
import { redraw } from "./steady.js";
import { day } from "./wording.js";

const LIMITS = { maxlength: 500, autocomplete: "off" };

export class Memories {
  #rows = new Map();

  constructor(pseudonym, refresh) {
    Object.assign(this, { pseudonym, refresh, list: h("ul.memories"), note: h("p.quiet") });
    const oninput = () => drafts.set(this.#key("new"), this.words.value);
    this.words = h("input", { "aria-label": "New memory", placeholder: "For example: Has a granddaughter called Mia.", oninput, ...LIMITS });
    this.words.value = drafts.get(this.#key("new")) ?? "";
    this.adding = h("fieldset.plain", form("form.row.composer", () => this.#add(), this.words, h("button", "Add")));
    this.element = h("section.card", h("h2", "Memories"), this.note, this.adding, this.list);
    this.list.addEventListener("pointerleave", () => this.#closeGaps());
  }

  #key(name) {
    return `${this.pseudonym}/memory/${name}`;
  }

  show(memories, isAgreed) {
    this.adding.disabled = !isAgreed;
    const advice = "The robot draws these from their conversations, and may say them aloud. A change is saved as you leave its field.";
    redraw(this.note, isAgreed ? advice : "They have not agreed to be remembered, so nothing is.");
    const kept = new Set(["new", ...memories.map(({ id }) => id)].map((id) => this.#key(id)));
    for (const key of drafts.keys(this.#key(""))) if (!kept.has(key)) drafts.drop(key);
    for (const [id, { element }] of this.#rows) {
      if (kept.has(this.#key(id))) continue;
      this.#rows.delete(id);
      element.style.height = `${element.offsetHeight}px`;
      element.className = "gone";
      fill(element, "Deleted");
    }
    for (const memory of memories) {
      const { text } = this.#rows.get(memory.id) ?? this.#append(memory);
      text.show(this.#key(memory.id), memory.text, (now, basedOn) => this.#correct(memory.id, now, basedOn));
    }
    if (!this.list.matches(":hover, :focus-within")) this.#closeGaps();
  }

  #closeGaps() {
    for (const gap of this.list.querySelectorAll(".gone")) gap.remove();
  }

  #append({ id, created_at, session, turn }) {
    const text = new SavedField(`${day(created_at)}, ${session ? "from a conversation" : "by staff"}`, h("input", LIMITS));
    const source = session && h("a.button", { href: `#/review/${session}` }, turn ? `Turn ${turn}` : "Source");
    const element = h("li.row", text.element, source, button("Delete", () => this.#delete(id, text.control.value), { class: "danger", once: true }));
    this.list.append(element);
    return this.#rows.set(id, { element, text }).get(id);
  }

  async #add() {
    const text = this.words.value;
    if (!text.trim()) return;
    await call("POST", route`participants/${this.pseudonym}/memories`, { text });
    if (this.words.value === text) this.words.value = "";
    drafts.set(this.#key("new"), this.words.value);
    await this.refresh();
  }

  async #correct(id, text, basedOn) {
    try {
      if (!text.trim()) throw new Error("A memory cannot be empty: press Delete to erase it.");
      await call("PUT", route`participants/${this.pseudonym}/memories/${id}`, { text, based_on: basedOn });
      toast("Corrected the memory.");
    } finally {
      await this.refresh().catch(() => {});
    }
  }

  async #delete(id, text) {
    if (!(await confirmed("Delete this memory?", `“${text}” goes for good, with any reply that quoted it.`, "Delete"))) return;
    await call("DELETE", route`participants/${this.pseudonym}/memories/${id}`);
    toast("Deleted.");
    await this.refresh();
  }
}
