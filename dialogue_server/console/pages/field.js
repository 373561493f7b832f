// A field that is saved as it is left. What is typed outlasts a failure and a reload, and never
// replaces what someone else has saved meanwhile without asking.

import { button, field, h, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { redraw } from "./steady.js";

let saving = Promise.resolve(); // one at a time, and in order

export class SavedField {
  #subject = null;

  constructor(label, control) {
    [this.control, this.state, this.conflict] = [control, h("span.state"), h("div.conflict", { role: "status" })];
    this.element = h("div.saved", field(label, control), this.state, this.conflict);
    control.addEventListener("input", () => this.type(control.value));
    control.addEventListener("change", () => this.save());
  }

  /** `key` names what it is about. `write(value, basedOn)` resolves once it is stored and shown. */
  show(key, stored, write) {
    const draft = drafts.get(key);
    const isAnother = key !== this.#subject?.key;
    this.#subject = { key, stored: stored ?? "", write };
    if (isAnother || (!draft && this.control.value.trim() !== this.#subject.stored)) {
      this.control.value = draft?.value ?? this.#subject.stored;
    }
    this.#draw();
  }

  type(value) {
    const { key, stored } = this.#subject;
    drafts.set(key, { value, basedOn: drafts.get(key)?.basedOn ?? stored });
    if (this.control.value !== value) this.control.value = value;
    this.#draw();
  }

  save() {
    const { key, write } = this.#subject;
    const store = async () => {
      const draft = drafts.get(key);
      if (!draft) return;
      await write(draft.value, draft.basedOn);
      const { value } = drafts.get(key) ?? draft;
      if (value === draft.value) drafts.drop(key);
      else drafts.set(key, { value, basedOn: draft.value.trim() });
    };
    const complain = (error) => toast(`${error.message} Your words are still here.`, true);
    return (saving = saving.then(store).catch(complain).finally(() => this.#draw()));
  }

  #settle(keepMine) {
    const { key, stored } = this.#subject;
    drafts.drop(key);
    if (keepMine) this.type(this.control.value);
    else this.control.value = stored;
    this.save();
  }

  #draw() {
    const { key, stored } = this.#subject;
    const draft = drafts.get(key);
    const clashes = draft && ![draft.basedOn, draft.value.trim()].includes(stored);
    redraw(this.state, draft && "Not saved");
    redraw(
      this.conflict,
      clashes && [
        h("p", stored ? `Someone else has saved: ${stored}` : "Someone else has cleared this."),
        h("div.row", button("Keep theirs", () => this.#settle(false)), button("Replace with mine", () => this.#settle(true))),
      ],
    );
  }
}
