// One stored conversation: played back, corrected, annotated, moved, exported or deleted.

import { call, getOrNull, pause, route } from "./api.js";
import { Correction } from "./correction.js";
import { button, chip, confirmed, empty, fill, h, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { SavedField } from "./field.js";
import { Insight } from "./insight.js";
import { askToMove } from "./move.js";
import { redraw } from "./steady.js";
import { quotesMemories } from "./thread.js";
import { Transcript } from "./transcript.js";
import { Voice } from "./voice.js";
import { DELETED, clock, count, day, deedOf, nameOf } from "./wording.js";

const READ_A_SECOND = 20; // characters, of a turn that has no recording
const voice = new Voice();

export class Replay {
  #record = null; // its session, turns and actions, and where any later turns begin
  #pages = 1;
  #place = 0;
  #playing = null;
  #fetching = null;
  #isClosed = false;

  constructor(id, facts) {
    this.id = id;
    this.insight = new Insight(facts);
    this.correction = new Correction(id, facts, () => this.refresh(true));
    this.note = new SavedField("Note on the conversation", h("textarea", { rows: 3, maxlength: 2000 }));
    const onChoose = (index) => (this.stop(), this.#go(this.#record.turns.findIndex((turn) => turn.index === index)));
    this.transcript = new Transcript({ onChoose, follows: false });
    this.play = button("▶ Play", () => void (this.#playing ? this.stop() : this.#playOn()), { class: "primary" });
    [this.heading, this.position, this.facts, this.deeds, this.deedCount] = [h("div.heading"), h("span.quiet"), h("div.quiet"), h("ol.deeds"), h("summary")];
    this.more = button("Load later turns", () => this.#loadMore());
    this.history = h("details", this.deedCount, this.deeds);
    // Playing would take the form on to the next turn.
    for (const kind of ["focusin", "input"]) this.correction.element.addEventListener(kind, () => this.stop());
    const step = (label, by) => button(label, () => (this.stop(), this.#go(this.#place + by)));
    const controls = h("div.row", this.play, step("Previous", -1), step("Next", 1), this.position);
    this.element = h(
      "div.replay",
      { hidden: true },
      this.heading,
      h("div.card.conversation", controls, this.transcript.element, this.more),
      h("div.remarks", this.correction.element, h("div.card", this.note.element, this.facts, this.history)),
      this.insight.element,
    );
  }

  /** Unless there is news, the turns are fetched only if the conversation's summary has changed. */
  async refresh(isNews) {
    if (this.#isClosed) return;
    if (!isNews && !this.#record?.turns.some(quotesMemories)) {
      const glance = await getOrNull(route`sessions/${this.id}/turns?limit=1`);
      if (glance && JSON.stringify(glance.session) === JSON.stringify(this.#record?.session)) return;
    }
    const fetching = (this.#fetching = this.#fetch());
    const record = await fetching;
    if (fetching !== this.#fetching) return this.#fetching.then(() => {});
    if (this.#isClosed) return;
    if (!record) return this.#lose();
    const isFirst = !this.#record;
    this.#record = record;
    this.element.hidden = false;
    if (isFirst) return this.#go((this.correction.unsaved[0] ?? 1) - 1);
    this.#draw();
  }

  stop() {
    this.#playing = null;
    voice.stop();
    redraw(this.play, "▶ Play");
  }

  close() {
    this.stop();
    this.#isClosed = true;
    this.element.remove();
  }

  async #fetch() {
    let record = { turns: [], next: 0 };
    for (let page = 0; page < this.#pages && record.next !== null; page++) {
      const more = await getOrNull(route`sessions/${this.id}/turns?after=${record.next}`);
      if (!more) return null;
      record = { ...more, turns: [...record.turns, ...more.turns] };
    }
    return record;
  }

  #loadMore() {
    this.#pages += 1;
    return this.refresh(true);
  }

  #lose() {
    drafts.forget(this.id);
    const place = this.element.parentNode;
    this.close();
    fill(place, h("div.card", empty(...DELETED, " ", h("a", { href: "#/review" }, "All conversations"))));
  }

  #draw() {
    const { id } = this;
    const { session, turns, actions, next } = this.#record;
    this.#place = Math.max(Math.min(this.#place, turns.length - 1), 0);
    const chosen = turns[this.#place]?.index;
    redraw(
      this.heading,
      h("a", { href: "#/review" }, "← All"),
      h("h1", nameOf(session)),
      session.study && chip(`${session.study} · ${session.condition.name}`),
      session.visit && chip(`Visit ${session.visit}`),
      session.recording_stopped_at && chip("Asked to stop recording", "notice"),
      h("span.quiet.spread", `${day(session.created_at)}, ${clock(session.created_at)}`),
      h("a.button", { href: route`sessions/${id}/report`, target: "_blank" }, "Report"),
      h("a.button", { href: route`sessions/${id}/export` }, "Export"),
      button("Move…", () => this.#move()),
      button("Delete", () => this.#erase(), { class: "danger" }),
    );
    this.transcript.show(turns, { chosen, robotName: session.robot_name, whenEmpty: "Nothing was said." });
    this.insight.show(id, turns, chosen);
    this.correction.show(turns[this.#place]);
    this.note.show(`${id}/note`, session.note, (note, basedOn) => this.#saveNote(note, basedOn));
    redraw(this.position, chosen && `Turn ${chosen} of ${session.turn_count}`);
    redraw(
      this.facts,
      session.situation && h("p", `Situation: ${session.situation}`),
      h("p.small", session.expires_at ? `Kept until ${day(session.expires_at)}.` : "Kept until it is deleted."),
    );
    redraw(this.deedCount, count(actions.length, "logged event"));
    redraw(this.deeds, actions.map((action) => h("li", `${clock(action.at)} ${deedOf(action)}`)));
    [this.more.hidden, this.history.hidden, this.play.disabled] = [!next, !actions.length, !turns.length];
  }

  async #go(to) {
    const run = this.#playing;
    while (to >= this.#record.turns.length && this.#record.next && !this.#isClosed) await this.#loadMore();
    if (run !== this.#playing || this.#isClosed) return;
    this.#place = to;
    this.#draw();
    this.transcript.reveal();
  }

  async #playOn() {
    const run = (this.#playing = {});
    redraw(this.play, "❚❚ Pause");
    try {
      while (this.#playing === run) {
        const turn = this.#record.turns[this.#place];
        if (turn.has_audio) await voice.play(route`sessions/${this.id}/turns/${turn.index}/audio`);
        else await pause(Math.min(turn.heard.length / READ_A_SECOND, 8));
        if (this.#playing === run && turn.reply) await voice.say(turn.reply, turn.behaviour.voice);
        if (this.#playing !== run || (this.#place >= this.#record.turns.length - 1 && !this.#record.next)) break;
        await this.#go(this.#place + 1);
      }
    } finally {
      if (this.#playing === run) this.stop();
    }
  }

  async #saveNote(note, basedOn) {
    try {
      await call("PUT", route`sessions/${this.id}/note`, { note, based_on: basedOn });
      toast("Saved the note.");
    } finally {
      await this.refresh(true).catch(() => {});
    }
  }

  async #move() {
    this.stop();
    const moved = await askToMove(this.#record.session, this.#record.turns);
    if (moved) await this.refresh(true);
    if (moved) location.hash = `#/review/${moved.id}`;
  }

  async #erase() {
    const consequence = "Its words, reviews and recordings go for good, with any memories that came from it.";
    if (!(await confirmed("Delete this conversation?", consequence, "Delete"))) return;
    await call("DELETE", route`sessions/${this.id}`);
    drafts.forget(this.id);
    location.hash = "#/review";
    toast("Deleted.");
  }
}
