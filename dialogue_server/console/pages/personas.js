// Personas: each study's and condition's own, and a draft that belongs to none.

import { get, route } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { drafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { redraw } from "./steady.js";
import { personaOf } from "./wording.js";

const DRAFT = { key: "", title: "Draft" };

/** Wherever a persona can be kept. */
const placesIn = (study) =>
  [null, ...study.conditions.map(({ name }) => name)].map((condition) => ({
    key: condition ? `${study.name}/${condition}` : study.name,
    title: condition ? `${study.name} · ${condition}` : study.name,
    study: study.name,
    condition,
    label: study.personas.find((each) => each.condition === condition),
  }));

/** `tryOut(persona)` begins a conversation with it. */
export function personasView(tryOut) {
  const [list, sheet] = [h("ul"), h("div.sheet")];
  const element = h("section.studies.personas", h("aside.roster", h("h2", "Personas"), list), sheet);
  let [wanted, places, editor, isShown, visit] = ["", [], null, false, 0];

  function link({ key, study, condition, label }) {
    const attributes = { href: `#/personas/${key}`, "data-key": key || "+", "aria-current": key === wanted && "true" };
    const about = label ? personaOf(label) : condition ? "As the study" : study ? "None" : "For a file";
    return h(condition ? "li.within" : "li", h("a", attributes, h("strong", condition ?? study ?? "Draft"), h("span", about)));
  }

  async function refresh() {
    if (!isShown) return;
    const now = ++visit;
    const studies = await get(route`studies`);
    if (now !== visit) return;
    places = [DRAFT, ...studies.flatMap(placesIn)];
    const kept = new Set(places.map(({ key }) => `persona/${key}`));
    for (const key of drafts.keys("persona/")) if (!kept.has(key)) drafts.drop(key);
    const place = places.find(({ key }) => key === wanted);
    redraw(list, places.filter(({ study, condition }) => !condition || study === place?.study).map(link));
    if (!place) {
      editor = null;
      return redraw(sheet, h("div.card", empty("This study has been deleted", "Or its address is wrong. There is nothing to show.")));
    }
    if (!editor) fill(sheet, (editor = new Editor(place, { tryOut, others: () => places.slice(1), onSaved: refresh })).element);
    await editor.follow(place.label?.digest ?? null);
  }

  function leave() {
    [editor, isShown, visit] = [null, false, visit + 1];
    fill(sheet);
  }

  function show(...path) {
    leave();
    [wanted, isShown] = [path.join("/"), true];
    return refresh();
  }

  return { element, show, leave, refresh };
}
