// The Wizard of Oz's controls. A desk belongs to one conversation, so its words can reach no other.

import { call, route } from "./api.js";
import { button, confirmed, field, form, h, option, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { participantOptions } from "./move.js";
import { redraw } from "./steady.js";
import { capital, nameOf } from "./wording.js";

const MODES = { automatic: "Automatic", approval: "Approve first", muted: "Muted", caller: "Its own" };
const EXPRESSIONS = ["attentive", "joyful", "warm", "gentle", "calm", "reassuring"];

export class Desk {
  #conversation = null;
  #waiting = null; // the turn whose draft waits now
  #edited = null; // the one whose draft the operator has changed
  #shown = null;
  #isUnclaimed = false;

  constructor(sessionId, facts, onActivity) {
    this.sessionId = sessionId;
    const limits = { maxlength: facts.max_characters, autocomplete: "off" };
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat) this.pending.requestSubmit();
    };
    this.draft = h("textarea", { rows: 2, onkeydown, oninput: () => this.#edit(), ...limits });
    [this.approve, this.say, this.overtaken] = [h("button.primary"), h("button"), h("div.overtaken", { role: "status" })];
    this.pending = form("form.row.proposal", () => this.#settle(), this.overtaken, field("Proposed reply", this.draft), this.approve);
    const oninput = () => this.#type(this.words.value);
    this.words = h("input", { "aria-label": "Words for the robot", oninput, ...limits });
    this.words.value = drafts.get(`${sessionId}/words`) ?? "";
    this.modes = Object.keys(MODES).map((value) =>
      h("input", { type: "radio", name: "mode", value, onchange: () => this.#setMode(value) }),
    );
    this.people = h("select", { required: true });
    this.assignment = form("form.row.assignment", () => this.#assign(), field("Participant", this.people), h("button", "Assign"));
    const express = (expression) => button(capital(expression), () => this.#order("express", { expression }), { once: true });
    this.live = h(
      "fieldset.plain",
      form("form.row.composer", () => this.#speak(), this.words, this.say, button("Activity…", onActivity, { once: true })),
      h("div.row.expressions", { role: "group", "aria-label": "Show an expression" }, h("span.quiet", "Show"), EXPRESSIONS.map(express)),
    );
    this.halt = button("■ Stop", () => this.#order("stop"), { class: "danger", title: "Escape" });
    const choices = this.modes.map((input) => h("label", input, h("span", MODES[input.value])));
    this.callers = Object.assign(choices.at(-1), { hidden: true, title: "The robot's own software writes the replies" });
    const segments = h("div.segments", { role: "radiogroup", "aria-label": "Replies" }, choices);
    // What comes and goes is above the controls, which therefore stay where they are.
    this.element = h(
      "section.card.desk",
      this.assignment,
      this.pending,
      h("div.heading", h("h2", "Wizard of Oz"), segments, h("div.row", this.halt, button("End", () => this.#end()))),
      this.live,
    );
  }

  show(conversation, isBlank) {
    const before = this.#conversation;
    this.#conversation = conversation;
    if (before?.mode !== conversation.mode) this.#showMode();
    // The fields stay usable while the link is down, so that nobody's typing is cut off.
    const isLinked = ["listening", "connected"].includes(conversation.link);
    for (const control of [this.halt, this.approve, ...this.live.querySelectorAll("button")]) control.disabled = !isLinked;
    this.words.placeholder = `Your own words, to ${nameOf(conversation)}…`;
    this.#waiting = conversation.proposal;
    this.#drawDraft();
    const wasUnclaimed = this.#isUnclaimed;
    this.#isUnclaimed = isBlank && !conversation.participant;
    this.assignment.hidden = !this.#isUnclaimed || this.people.length < 2;
    if (this.#isUnclaimed && !wasUnclaimed) this.offerParticipants().catch(() => {});
  }

  async offerParticipants() {
    if (!this.#isUnclaimed) return;
    const options = await participantOptions();
    if (document.activeElement === this.people && this.people.length > 1) return;
    const { value } = this.people;
    redraw(this.people, option("", "Choose before they speak…"), options);
    this.people.value = value;
    this.assignment.hidden = !this.#isUnclaimed || !options.length;
  }

  stop() {
    if (this.#conversation && !this.halt.disabled) return this.#order("stop");
  }

  #showMode() {
    if (this.#conversation.mode === "caller") this.callers.hidden = false;
    for (const input of this.modes) input.checked = input.value === this.#conversation.mode;
  }

  #edit() {
    this.#edited = this.draft.value.trim() === this.#shown.draft ? null : this.#shown;
    this.#drawDraft();
  }

  #dropEdit() {
    this.#edited = this.#shown = null;
    this.#drawDraft();
  }

  get #isOvertaken() {
    return Boolean(this.#edited) && !isSame(this.#edited, this.#waiting);
  }

  /** An edit is never touched: a newer draft is shown beside it. */
  #drawDraft() {
    const waiting = this.#waiting;
    this.pending.hidden = !(waiting || this.#edited);
    if (!this.#edited && !isSame(waiting, this.#shown)) {
      this.#shown = waiting;
      this.draft.value = waiting?.draft ?? "";
      // Not while the operator is typing elsewhere: their Enter would approve what they have not read.
      const isBusy = document.querySelector("dialog") || document.activeElement.matches("input:not([type=radio]), select");
      if (waiting && !isBusy) this.draft.focus();
    }
    redraw(
      this.overtaken,
      this.#isOvertaken && [
        h("p", "The draft that you are editing no longer waits.", waiting && [" The new one is: ", h("q", waiting.draft)]),
        button(waiting ? "Use the new draft" : "Discard mine", () => this.#dropEdit()),
      ],
    );
    redraw(this.approve, this.#isOvertaken ? "Say mine" : this.#edited ? "Say edited" : "Approve");
    redraw(this.say, waiting ? "Say instead" : "Say");
  }

  #order(action, details) {
    return call("POST", route`sessions/${this.sessionId}/wizard`, { action, ...details });
  }

  #sayOwn(text) {
    return this.#waiting ? this.#order("replace", { turn: this.#waiting.index, text }) : this.#order("say", { text });
  }

  async #settle() {
    const [text, turn] = [this.draft.value, this.#waiting?.index];
    if (!this.#edited) return turn && this.#order("approve", { turn });
    await (this.#isOvertaken ? this.#sayOwn(text) : this.#order("edit", { turn, text }));
    if (this.#waiting?.index === turn) this.#waiting = null;
    if (this.draft.value === text) this.#dropEdit();
  }

  async #setMode(mode) {
    try {
      if (mode === "automatic" && this.#edited && this.#waiting) {
        const consequence = "The robot says it in place of the draft, and then answers by itself.";
        if (!(await confirmed("Say your edited reply?", consequence, "Say it"))) return this.#showMode();
        await this.#settle();
      }
      await this.#order("mode", { mode });
    } catch (error) {
      this.#showMode();
      throw error;
    }
  }

  #type(text) {
    if (this.words.value !== text) this.words.value = text;
    drafts.set(`${this.sessionId}/words`, text);
  }

  async #speak() {
    const text = this.words.value.trim();
    if (!text) return;
    this.#type("");
    try {
      await this.#sayOwn(text);
    } catch (error) {
      this.#type(`${text} ${this.words.value}`.trim());
      throw error;
    }
  }

  async #end() {
    const consequence = "Its record is kept, and a robot begins a new one.";
    if (await confirmed(`End the conversation with ${nameOf(this.#conversation)}?`, consequence, "End")) await this.#order("end");
  }

  async #assign() {
    await call("PUT", route`sessions/${this.sessionId}/participant`, { participant: this.people.value });
    toast("Assigned.");
  }
}

const isSame = (one, other) => one?.index === other?.index && one?.draft === other?.draft;
