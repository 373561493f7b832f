// One study: its conditions, enrolment, and each participant's consent.

import { call, get, route } from "./api.js";
import { button, chip, confirmed, empty, field, fill, form, h, option, table, tick, toast } from "./dom.js";
import { redraw, steadyOrder } from "./steady.js";
import { capital } from "./wording.js";

const CONSENTS = {
  take_part: ["Takes part", "Take part, and have their words kept"],
  audio: ["Audio", "Have their voice recorded"],
  training: ["Training", "Have reviewed turns train the model"],
  memory: ["Memory", "Be greeted with their last topic"],
  outside_writer: ["Outside model", "Have their words sent to an outside language model"],
};
const LOSSES = {
  audio: "Their recordings go for good.",
  training: "Any switched agent that learned from them is erased.",
};
const HEADS = ["Pseudonym", "Condition", ...Object.values(CONSENTS).map(([short]) => short), "Actions"];
const SWITCHES = ["causes", "gestures", "empathy", "recall", "wizard"];

export function openStudy(study) {
  const [people, conditions] = [h("div"), h("div")];
  const inOrder = steadyOrder(people, draw);
  let [everyone, fetches] = [[], 0];

  async function refresh() {
    const fetch = ++fetches;
    const found = await get(route`studies/${study.name}/participants`);
    if (fetch === fetches) everyone = found;
    if (fetch === fetches) draw();
  }

  function draw() {
    const rows = inOrder(everyone.toReversed()).map(row);
    redraw(people, rows.length ? table(HEADS, rows) : empty("Nobody yet", "Enrol the first participant above."));
    const design = (condition) => [
      h("strong", condition.name),
      everyone.filter((person) => person.condition === condition.name).length,
      condition.affect,
      ...SWITCHES.map((name) => (condition[name] ? "✓ on" : h("span.quiet", "off"))),
    ];
    redraw(conditions, table(["Condition", "Enrolled", "Affect", ...SWITCHES.map(capital)], study.conditions.map(design)));
  }

  function row(person) {
    if (!person) return HEADS.map((_, place) => (place ? "" : h("span.quiet", "Deleted")));
    const box = ([part, [short]]) =>
      h("input", {
        type: "checkbox",
        checked: person.consent[part],
        "aria-label": `${short}, ${person.id}`,
        "data-key": `${person.id} ${part}`,
        onchange: ({ target }) => changeConsent(person.id, part, target),
      });
    return [
      h("span.whole", h("a", { href: `#/review/participant/${person.id}` }, person.id), person.simulated && [" ", chip("simulated")]),
      person.condition,
      ...Object.entries(CONSENTS).map(box),
      h(
        "div.row.whole",
        button("Talk", () => talk(person), { disabled: !person.consent.take_part, once: true, "aria-label": `Talk as ${person.id}` }),
        button("Delete", () => forget(person), { class: "danger", "aria-label": `Delete ${person.id}` }),
      ),
    ];
  }

  let changing = Promise.resolve(); // in order, each based on the one before

  function changeConsent(id, part, box) {
    const given = box.checked;
    const change = async () => {
      try {
        const seen = everyone.find((person) => person.id === id).consented_at;
        const loss = !given && LOSSES[part];
        if (loss && !(await confirmed(`Withdraw ${CONSENTS[part][0].toLowerCase()} for ${id}?`, loss, "Withdraw"))) return;
        const changed = await call("PATCH", route`participants/${id}/consent`, { [part]: given, based_on: seen });
        fetches += 1;
        everyone = everyone.map((person) => (person.id === id ? changed : person));
        toast(`Recorded the consent of ${id}.`);
      } catch (error) {
        toast(`Not recorded. ${error.message}`, true);
        await refresh().catch(() => {});
      } finally {
        box.checked = box.defaultChecked; // only the server's word is shown
        draw();
      }
    };
    changing = changing.then(change);
  }

  async function talk(person) {
    const { id } = await call("POST", route`sessions`, { participant: person.id });
    open(`#/participant/${id}`, "_blank", "noopener");
  }

  async function forget(person) {
    if (!(await confirmed(`Delete ${person.id}?`, "Their conversations and recordings go for good.", "Delete"))) return;
    await call("DELETE", route`participants/${person.id}`);
    toast("Deleted.");
    await refresh();
  }

  async function erase() {
    const consequence = "Its participants, conversations and recordings go for good.";
    if (!(await confirmed(`Delete the study ${study.name}?`, consequence, "Delete"))) return;
    await call("DELETE", route`studies/${study.name}`);
    location.hash = "#/studies/+";
  }

  const kept = study.retention_days ? `Kept for ${study.retention_days} days` : "Kept until deleted";
  const content = [
    h(
      "div.heading",
      h("h1", study.name),
      study.writer && chip(`${capital(study.writer)} writer`),
      h("span.quiet.spread", kept),
      h("a.button", { href: `#/review/study/${study.name}` }, "Conversations"),
      h("a.button", { href: route`studies/${study.name}/report`, target: "_blank" }, "Report"),
      h("a.button", { href: route`studies/${study.name}/export` }, "Export"),
      button("Delete study", erase, { class: "danger" }),
    ),
    h("section.card", h("h2", "Conditions"), conditions),
    enrolment(study, refresh),
    h("section.card", h("h2", "Participants"), people),
  ];
  return { content, refresh };
}

function enrolment(study, onEnrolled) {
  const boxes = Object.keys(CONSENTS).map((name) => h("input", { type: "checkbox", name }));
  const condition = h("select", option("", "Drawn, in balance"), study.conditions.map(({ name }) => option(name)));
  const outcome = h("span", { role: "status" });

  async function enrol({ target }) {
    const consent = Object.fromEntries(boxes.map((box) => [box.name, box.checked]));
    const unwilling = "Nobody can talk with the robot until that is recorded.";
    if (!consent.take_part && !(await confirmed("Enrol someone who has not agreed to take part?", unwilling, "Enrol"))) return;
    const person = await call("POST", route`studies/${study.name}/participants`, { consent, condition: condition.value || null });
    target.reset();
    fill(outcome, "Write ", h("strong", person.id), " on their consent form. Nothing here links it to their name.");
    await onEnrolled();
  }

  return form(
    "form.card",
    enrol,
    h("h2", "Enrol a participant"),
    h("fieldset.consents", h("legend", "They have agreed to"), boxes.map((box) => tick(CONSENTS[box.name][1], box))),
    h("div.row", field("Condition", condition), h("button.primary", "Enrol")),
    outcome,
  );
}
