// The form that corrects one turn.

import { call, route } from "./api.js";
import { button, field, fill, form, h, option, toast } from "./dom.js";

export class Correction {
  #turn = null;

  constructor(sessionId, facts, onSaved) {
    Object.assign(this, { sessionId, onSaved });
    const names = Object.keys(facts.emotions).sort();
    this.fields = {
      emotion: h("select", option("", "Not reviewed"), names.map((name) => option(name))),
      reply: h("textarea", { rows: 2, maxlength: 2000 }),
      note: h("textarea", { rows: 1, maxlength: 2000 }),
    };
    this.title = h("h2");
    this.agree = button("", () => {
      this.fields.emotion.value = this.#turn.affect.fused.emotion;
      this.save();
    });
    this.element = form(
      "form.card.correction",
      () => this.save(),
      this.title,
      h("div.row", field("Emotion", this.fields.emotion), this.agree),
      field("Better reply", this.fields.reply),
      h("div.row", field("Note", this.fields.note), h("button.primary", "Save review")),
    );
    this.element.addEventListener("change", () => this.save());
  }

  show(turn) {
    this.#turn = turn;
    this.element.hidden = !turn;
    if (!turn) return;
    fill(this.title, `Correct turn ${turn.index}`);
    for (const [name, control] of Object.entries(this.fields)) control.value = turn.review?.[name] ?? "";
    this.fields.reply.placeholder = turn.reply;
    this.fields.emotion.disabled = this.agree.hidden = !turn.affect.fused;
    fill(this.agree, `Confirm ${turn.affect.fused?.emotion}`);
  }

  #saving = Promise.resolve();

  /** Each change is saved at once and in order, so that moving on loses nothing. */
  save() {
    const turn = this.#turn;
    const review = Object.fromEntries(Object.entries(this.fields).map(([name, { value }]) => [name, value]));
    const put = async () => {
      turn.review = await call("PUT", route`sessions/${this.sessionId}/turns/${turn.index}/review`, review);
      toast(`Saved the review of turn ${turn.index}.`);
      this.onSaved();
    };
    this.#saving = this.#saving.then(put).catch((error) => toast(error.message, true));
  }
}
