// One persona as YAML, checked as it is typed. What is typed outlasts a failure and a reload, and
// never replaces what someone else has saved meanwhile without asking.

import { call, get, route } from "./api.js";
import { button, chip, confirmed, field, h, option, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { chooseFile, download } from "./files.js";
import { redraw } from "./steady.js";
import { count, personaOf } from "./wording.js";

const PAUSE_MS = 500;
const EXAMPLE = `name: Rosie
role: a companion at Elm House
audience: residents in their eighties
instructions: Keep to short sentences, and never hurry.
greeting: Hello, I'm Rosie.
goodbye: Goodbye. It was lovely to talk.
facts:
  - Lunch is at half past twelve, in the garden room.
  - The hairdresser comes on Thursdays.
`;

const addressOf = ({ study, condition }, basedOn) =>
  basedOn ? route`studies/${study}/persona?condition=${condition ?? ""}&based_on=${basedOn}` : route`studies/${study}/persona?condition=${condition ?? ""}`;

export class Editor {
  #stored = null; // its `text` and `digest`, and the `persona` unless there is none
  #fetches = 0;
  #timer;

  /** A `place` with no study is the draft, which can be saved to any of the `others()`. */
  constructor(place, { tryOut, others, onSaved }) {
    Object.assign(this, { place, others, onSaved, key: `persona/${place.key}` });
    const oninput = () => this.#type(this.text.value);
    this.text = h("textarea.code", { "aria-label": "Persona", spellcheck: "false", placeholder: EXAMPLE, disabled: true, oninput });
    [this.state, this.verdict, this.conflict] = [h("span.spread"), h("div.verdict", { role: "status" }), h("div.conflict", { role: "status" })];
    this.discard = button("Discard changes", () => this.#discard(), { once: true });
    const scope = place.condition
      ? "It is laid over the study's: what it sets replaces that, and its facts and tools are added."
      : place.study
        ? "It is laid over the server's and the robot's."
        : "Download it for --persona, or save it to a study.";
    this.element = h(
      "section.card.editor",
      h(
        "div.heading",
        h("h1", place.title),
        this.state,
        button("Open file…", () => this.#open(), { once: true }),
        button("Download", () => download(`${place.key.replace("/", "-") || "persona"}.yaml`, this.text.value), { once: true }),
      ),
      h("p.quiet", scope, place.study && " A change holds for the conversations that begin afterwards."),
      this.text,
      h(
        "div.row",
        button(place.study ? "Save" : "Save to a study…", () => this.#save(), { class: "primary", once: true }),
        button("Try in Talk", async () => tryOut((await this.#checked()).as_run), { once: true }),
        this.discard,
        this.verdict,
      ),
      this.conflict,
    );
  }

  /** With the digest of what is stored now, or null if nothing is. */
  async follow(digest) {
    if (this.#stored && digest === (this.#stored.persona ? this.#stored.digest : null)) return;
    const fetch = ++this.#fetches;
    const stored = this.place.study ? await get(addressOf(this.place)) : { text: "", digest: "" };
    if (fetch === this.#fetches) this.#show(stored);
  }

  #show(stored) {
    this.#stored = stored;
    const text = drafts.get(this.key)?.text ?? stored.text;
    if (this.text.value !== text) this.text.value = text;
    this.text.disabled = false;
    this.#draw();
    this.#judge();
  }

  #type(text) {
    const basedOn = drafts.get(this.key)?.basedOn ?? this.#stored.digest;
    if (text === this.#stored.text) drafts.drop(this.key);
    else drafts.set(this.key, { text, basedOn });
    this.#draw();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#judge(), PAUSE_MS);
  }

  #draw() {
    const draft = drafts.get(this.key);
    this.discard.disabled = !draft;
    redraw(this.state, draft && chip("Not saved", "notice"));
    const mine = () => (drafts.set(this.key, { text: this.text.value, basedOn: this.#stored.digest }), this.#save());
    redraw(
      this.conflict,
      draft && draft.basedOn !== this.#stored.digest && [
        h("p", this.#stored.persona ? "Someone else has saved this meanwhile:" : "Someone else has removed this persona."),
        this.#stored.persona && h("pre", this.#stored.text),
        h("div.row", button("Keep theirs", () => this.#discard(), { once: true }), button("Replace with mine", mine, { once: true })),
      ],
    );
  }

  async #checked(text = this.text.value) {
    if (!text.trim()) return { persona: {}, as_run: this.place.condition ? (await this.#checked("{}")).as_run : {} };
    return call("POST", route`personas/check?study=${this.place.condition ? this.place.study : ""}`, { text, name: "Persona" });
  }

  async #judge() {
    const text = this.text.value;
    const sound = ({ persona: { name, facts = [], tools = [] } }) =>
      h("p.sound", `✓ ${personaOf({ name, facts: facts.length })}`, tools.length > 0 && `, ${count(tools.length, "tool")}`);
    const faulty = ({ message }) => {
      const line = Number(/^Persona, line (\d+)/.exec(message)?.[1]);
      return [h("p.faulty", `⚠ ${message.replace(/^Persona, line/, "Line")}`), line > 0 && button(`Go to line ${line}`, () => this.#select(line), { class: "slim" })];
    };
    const verdict = text.trim() ? await this.#checked(text).then(sound, faulty) : h("p.quiet", "Empty. The faint words are an example.");
    if (text === this.text.value) redraw(this.verdict, verdict);
  }

  #select(line) {
    const lines = this.text.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    this.text.focus();
    this.text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    this.text.scrollTop = (this.text.scrollHeight * (line - 3)) / lines.length;
  }

  async #open() {
    const file = await chooseFile();
    if (!file) return;
    if (drafts.get(this.key) && !(await confirmed(`Open ${file.name}?`, "It takes the place of what you have not saved.", "Open"))) return;
    this.text.value = file.text;
    this.#type(this.text.value);
  }

  async #discard() {
    if (!(await confirmed("Discard your changes?", "What you have not saved is lost.", "Discard"))) return;
    drafts.drop(this.key);
    this.#show(this.#stored);
  }

  async #save() {
    if (!this.place.study) return this.#saveElsewhere();
    const draft = drafts.get(this.key);
    if (!draft) return toast("Nothing has changed.");
    const { persona } = await this.#checked(draft.text);
    const isRemoval = !Object.keys(persona).length && this.#stored.persona;
    if (isRemoval && !(await confirmed(`Remove the persona of ${this.place.title}?`, "Its text goes for good.", "Remove"))) return;
    try {
      const stored = await call("PUT", addressOf(this.place, draft.basedOn), persona);
      this.#fetches += 1;
      this.#stored = { ...stored, text: draft.text }; // with their comments, until it is next opened
      drafts.drop(this.key);
      this.#type(this.text.value);
      toast("Saved the persona.");
    } finally {
      await this.onSaved().catch(() => {});
    }
  }

  async #saveElsewhere() {
    const [{ persona }, places] = [await this.#checked(), this.others()];
    if (!Object.keys(persona).length) throw new Error("Write a persona first.");
    if (!places.length) throw new Error("There is no study yet: make one in Studies.");
    const choices = places.map(({ title, label }, number) => option(number, label ? `${title} (replaces ${personaOf(label)})` : title));
    const where = h("select", { required: true }, option("", "Choose…"), choices);
    const consequence = "It holds for the conversations that begin from now on.";
    if (!(await confirmed("Save this persona", consequence, "Save", [field("Study or condition", where)], "primary"))) return;
    const place = places[where.value];
    const now = await get(addressOf(place));
    if (now.persona && now.digest !== place.label?.digest) throw new Error("Someone else has changed that persona meanwhile.");
    await call("PUT", addressOf(place, now.digest), persona);
    drafts.drop(this.key);
    location.hash = `#/personas/${place.key}`;
    toast("Saved the persona.");
  }
}
