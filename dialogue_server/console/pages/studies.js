// Studies: the list of them, and the form that makes one.

import { call, get, route } from "./api.js";
import { empty, field, fill, form, h, tick } from "./dom.js";
import { openParticipant } from "./participant.js";
import { redraw } from "./steady.js";
import { openStudy } from "./study.js";
import { count } from "./wording.js";

const PRESETS = {
  fused: "Everything on: words and voice together",
  "text-only": "Answers the feeling in the words",
  "voice-only": "Answers the feeling in the voice",
  "no-causes": "No reasoning about causes",
  "no-gestures": "The robot keeps still",
  neutral: "A control, with plain acknowledgements",
  wizard: "An operator approves each reply",
};

function designForm(facts) {
  const name = h("input", {
    required: true,
    pattern: "[A-Za-z][A-Za-z0-9_\\-]{0,39}",
    title: "A letter, then letters, digits, - and _",
    placeholder: "pilot",
  });
  const days = h("input", { type: "number", min: 0, max: 36500, value: 365, required: true });
  const boxes = facts.presets.map((preset) => h("input", { type: "checkbox", value: preset.name }));
  const own = h("input", { placeholder: "still:affect=text,gestures=off" });

  async function create() {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    const conditions = [...ticked, ...own.value.split(/\s+/).filter(Boolean)];
    if (!conditions.length) throw new Error("Choose at least one condition.");
    await call("POST", route`studies`, { name: name.value, conditions, retention_days: days.valueAsNumber });
    location.hash = `#/studies/${name.value}`;
  }

  const choice = (box) => tick([h("strong", box.value), h("span.quiet", ` · ${PRESETS[box.value] ?? ""}`)], box);
  return form(
    "form.card.design",
    create,
    h("h1", "New study"),
    h("div.row", field("Name", name), field("Days to keep conversations (0 for ever)", days)),
    h("fieldset", h("legend", "Conditions"), boxes.map(choice)),
    field("Conditions of your own, with spaces between", own),
    h("p.quiet.small", "A condition can also choose, as in ", h("code", "ward:activity=mood-check,profile=children,writer=small"), "."),
    h("div.row", h("button.primary", "Create study"), h("span.quiet", "Afterwards only their personas can be changed.")),
  );
}

export function studiesView(facts) {
  const [list, sheet] = [h("ul"), h("div.sheet")];
  const element = h("section.studies", h("aside.roster", h("h2", "Studies"), list), sheet);
  let [wanted, person, open, isShown, visit] = [null, null, null, false, 0];

  const link = (key, isOpen, ...label) =>
    h("li", h("a", { href: `#/studies/${key}`, "data-key": key, "aria-current": isOpen && "true" }, label));

  /** No study's name can begin with the "+" that asks for the form. */
  async function refresh() {
    if (!isShown) return;
    const now = ++visit;
    const studies = await get(route`studies`);
    if (now !== visit) return;
    wanted ||= studies[0]?.name ?? "+";
    const study = studies.find(({ name }) => name === wanted);
    redraw(
      list,
      studies.map((each) => link(each.name, each === study, h("strong", each.name), h("span", count(each.conditions.length, "condition")))),
      link("+", wanted === "+", h("strong", "+ New study")),
    );
    const key = study ? `${study.name} ${study.created_at}` : wanted;
    if (key !== open?.key) {
      const gone = () => h("div.card", empty("This study has been deleted", "Or its address is wrong. There is nothing to show."));
      open = { key, ...(study ? (person ? openParticipant(study, person) : openStudy(study)) : { content: wanted === "+" ? designForm(facts) : gone() }) };
      fill(sheet, open.content);
    }
    await open.refresh?.(study);
  }

  function leave() {
    [open, isShown, visit] = [null, false, visit + 1];
    fill(sheet);
  }

  function show(name, pseudonym) {
    leave();
    [wanted, person, isShown] = [name, pseudonym, true];
    return refresh();
  }

  return { element, show, leave, refresh };
}
