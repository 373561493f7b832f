// The form that corrects one turn.

import { call, route } from "./api.js";
import { button, form, h, option, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { SavedField } from "./field.js";
import { redraw } from "./steady.js";

export class Correction {
  #turn = null;

  /** `reload` fetches the turns again, and shows the chosen one. */
  constructor(sessionId, facts, reload) {
    Object.assign(this, { sessionId, reload });
    const names = Object.keys(facts.emotions).sort();
    const { emotion, reply, note } = (this.fields = {
      emotion: new SavedField("Emotion", h("select", option("", "Not reviewed"), names.map((name) => option(name)))),
      reply: new SavedField("Better reply", h("textarea", { rows: 2, maxlength: 2000 })),
      note: new SavedField("Note", h("textarea", { rows: 1, maxlength: 2000 })),
    });
    [this.title, this.elsewhere] = [h("h2"), h("p.quiet.small")];
    this.agree = button("", () => (emotion.type(this.#turn.affect.fused.emotion), emotion.save()));
    this.element = form(
      "form.card.correction",
      () => Promise.all([emotion, reply, note].map((each) => each.save())),
      this.title,
      h("div.row", emotion.element, this.agree),
      reply.element,
      note.element,
      h("button.primary", "Save review"),
      this.elsewhere,
    );
  }

  /** The indexes of the turns with words that are not saved. */
  get unsaved() {
    const indexes = drafts.keys(`${this.sessionId}/review/`).map((key) => Number(key.split("/")[2]));
    return [...new Set(indexes)].sort((a, b) => a - b);
  }

  show(turn) {
    this.#turn = turn;
    this.element.hidden = !turn;
    if (!turn) return;
    redraw(this.title, `Correct turn ${turn.index}`);
    for (const [name, each] of Object.entries(this.fields)) {
      const write = (value, basedOn) => this.#write(turn.index, { [name]: value, based_on: { [name]: basedOn } });
      each.show(`${this.sessionId}/review/${turn.index}/${name}`, turn.review?.[name], write);
    }
    this.fields.reply.control.placeholder = turn.reply;
    this.fields.emotion.control.disabled = this.agree.hidden = !turn.affect.fused;
    redraw(this.agree, `Confirm ${turn.affect.fused?.emotion}`);
    const others = this.unsaved.filter((index) => index !== turn.index);
    redraw(this.elsewhere, others.length > 0 && `Not saved yet: turn ${others.join(", ")}.`);
  }

  async #write(index, change) {
    try {
      await call("PATCH", route`sessions/${this.sessionId}/turns/${index}/review`, change);
      toast(`Saved the review of turn ${index}.`);
    } finally {
      await this.reload().catch(() => {});
      setTimeout(() => this.show(this.#turn));
    }
  }
}
