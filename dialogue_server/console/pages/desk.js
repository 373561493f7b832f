// The Wizard of Oz's controls for one conversation.

import { call, get, route } from "./api.js";
import { button, confirmed, field, fill, form, h, option, toast } from "./dom.js";
import { capital } from "./wording.js";

const MODES = { automatic: "Automatic", approval: "Approve first", muted: "Muted" };
const EXPRESSIONS = ["attentive", "joyful", "warm", "gentle", "calm", "reassuring"];

export class Desk {
  #conversation = null;
  #proposal = null;
  #offeredFor = null;

  constructor(facts) {
    const limits = { maxlength: facts.max_characters, autocomplete: "off" };
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.pending.requestSubmit();
    };
    this.draft = h("textarea", { rows: 2, onkeydown, oninput: () => this.#label(), ...limits });
    this.approve = h("button.primary");
    this.pending = form("form.row.proposal", () => this.#settle(), field("Proposed reply", this.draft), this.approve);
    this.words = h("input", { "aria-label": "Words for the robot", placeholder: "Your own words…", ...limits });
    this.say = h("button");
    this.modes = Object.keys(MODES).map((value) =>
      h("input", { type: "radio", name: "mode", value, onchange: () => this.#order("mode", { mode: value }) }),
    );
    this.people = h("select", { required: true });
    this.assignment = form("form.row.assignment", () => this.#assign(), field("Participant", this.people), h("button", "Assign"));
    const express = (expression) => button(capital(expression), () => this.#order("express", { expression }));
    this.live = h(
      "fieldset.plain",
      this.pending,
      form("form.row.composer", () => this.#speak(), this.words, this.say),
      h("div.row.expressions", { role: "group", "aria-label": "Show an expression" }, h("span.quiet", "Show"), EXPRESSIONS.map(express)),
    );
    this.halts = h(
      "fieldset.plain.row",
      button("■ Stop", () => this.#order("stop"), { class: "danger", title: "Escape" }),
      button("End", () => this.#end()),
    );
    const choices = this.modes.map((input) => h("label", input, h("span", MODES[input.value])));
    this.element = h(
      "section.card.desk",
      h("div.heading", h("h2", "Wizard of Oz"), h("div.segments", { role: "radiogroup", "aria-label": "Replies" }, choices), this.halts),
      this.assignment,
      this.live,
    );
  }

  show(conversation, isBlank) {
    const before = this.#conversation;
    this.#conversation = conversation;
    if (before?.id !== conversation.id) this.words.value = "";
    if (before?.id !== conversation.id || before.mode !== conversation.mode) this.#showMode();
    this.live.disabled = this.halts.disabled = !["listening", "connected"].includes(conversation.link);
    this.#propose(conversation.proposal);
    if (!isBlank || conversation.participant) this.assignment.hidden = true;
    else if (this.#offeredFor !== conversation.id) this.#offerParticipants();
  }

  /** So that those enrolled meanwhile are offered too. */
  forgetParticipants() {
    this.#offeredFor = null;
  }

  stop() {
    if (this.#conversation && !this.halts.disabled) this.#order("stop");
  }

  #showMode() {
    for (const input of this.modes) input.checked = input.value === this.#conversation.mode;
  }

  #propose(turn) {
    const key = turn && `${this.#conversation.id}/${turn.index}/${turn.draft}`;
    const isNew = key && key !== this.#proposal?.key;
    this.#proposal = turn && { key, ...turn };
    this.pending.hidden = !turn;
    if (isNew) this.draft.value = turn.draft;
    // Not while the operator is typing elsewhere: their Enter would approve what they have not read.
    if (isNew && !document.activeElement.matches("input:not([type=radio]), select")) this.draft.focus();
    this.#label();
  }

  #isEdited() {
    return this.draft.value.trim() !== this.#proposal?.draft;
  }

  #label() {
    const [approve, say] = [this.#isEdited() ? "Say edited" : "Approve", this.#proposal ? "Say instead" : "Say"];
    if (this.approve.textContent !== approve) fill(this.approve, approve);
    if (this.say.textContent !== say) fill(this.say, say);
  }

  async #order(action, details) {
    try {
      await call("POST", route`sessions/${this.#conversation.id}/wizard`, { action, ...details });
    } catch (error) {
      this.#showMode();
      throw error;
    }
  }

  #settle() {
    const turn = this.#proposal.index;
    return this.#isEdited() ? this.#order("edit", { turn, text: this.draft.value }) : this.#order("approve", { turn });
  }

  async #speak() {
    const [text, turn] = [this.words.value.trim(), this.#proposal?.index];
    if (!text) return;
    await this.#order(turn ? "replace" : "say", { turn, text });
    this.words.value = "";
  }

  async #end() {
    const consequence = "Its record is kept, and the robot begins a new one.";
    if (await confirmed("End this conversation?", consequence, "End")) await this.#order("end");
  }

  async #offerParticipants() {
    this.#offeredFor = this.#conversation.id;
    this.assignment.hidden = true;
    const studies = await get(route`studies`);
    const everyone = await Promise.all(studies.map(({ name }) => get(route`studies/${name}/participants`)));
    const willing = everyone.flat().filter((person) => person.consent.take_part && !person.simulated);
    const choice = ({ id, study, condition }) => option(id, `${id} (${study}, ${condition})`);
    fill(this.people, option("", "Choose before they speak…"), willing.map(choice));
    this.assignment.hidden = !willing.length;
  }

  async #assign() {
    await call("PUT", route`sessions/${this.#conversation.id}/participant`, { participant: this.people.value });
    toast("Assigned.");
  }
}
