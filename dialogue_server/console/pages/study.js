// One study: its conditions, enrolment, and each participant's consent.

import { call, get, route } from "./api.js";
import { button, chip, confirmed, empty, field, fill, form, h, option, table, tick, toast } from "./dom.js";
import { capital } from "./wording.js";

const CONSENTS = {
  take_part: ["Takes part", "Take part, and have their words kept"],
  audio: ["Audio", "Have their voice recorded"],
  training: ["Training", "Have reviewed turns train the model"],
  memory: ["Memory", "Be greeted with their last topic"],
};
const SWITCHES = ["causes", "gestures", "empathy", "recall", "wizard"];

export async function openStudy(study) {
  const [people, conditions] = [h("div"), h("div")];

  async function refresh() {
    const everyone = await get(route`studies/${study.name}/participants`);
    const heads = ["Pseudonym", "Condition", ...Object.values(CONSENTS).map(([short]) => short), "Actions"];
    fill(people, everyone.length ? table(heads, everyone.toReversed().map(row)) : empty("Nobody yet", "Enrol the first participant above."));
    const design = (condition) => [
      h("strong", condition.name),
      everyone.filter((person) => person.condition === condition.name).length,
      condition.affect,
      ...SWITCHES.map((name) => (condition[name] ? "✓ on" : h("span.quiet", "off"))),
    ];
    fill(conditions, table(["Condition", "Enrolled", "Affect", ...SWITCHES.map(capital)], study.conditions.map(design)));
  }

  function row(person) {
    const box = ([part, [short]]) =>
      h("input", {
        type: "checkbox",
        checked: person.consent[part],
        "aria-label": `${short}, ${person.id}`,
        "data-key": `${person.id} ${part}`,
        onchange: ({ target }) => changeConsent(person, part, target.checked),
      });
    return [
      h("span.whole", h("a", { href: `#/review/participant/${person.id}` }, person.id), person.simulated && [" ", chip("simulated")]),
      person.condition,
      ...Object.entries(CONSENTS).map(box),
      h(
        "div.row.whole",
        button("Talk", () => talk(person), { disabled: !person.consent.take_part, "aria-label": `Talk as ${person.id}` }),
        button("Delete", () => forget(person), { class: "danger", "aria-label": `Delete ${person.id}` }),
      ),
    ];
  }

  async function changeConsent(person, part, given) {
    const erases = part === "audio" && !given;
    try {
      if (erases && !(await confirmed(`Withdraw audio for ${person.id}?`, "Their recordings go for good.", "Withdraw"))) return;
      person.consent[part] = given;
      await call("PUT", route`participants/${person.id}/consent`, person.consent);
      toast(`Recorded the consent of ${person.id}.`);
    } finally {
      await refresh();
    }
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

  await refresh();
  const kept = study.retention_days ? `Kept for ${study.retention_days} days` : "Kept until deleted";
  return [
    h(
      "div.heading",
      h("h1", study.name),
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
}

function enrolment(study, onEnrolled) {
  const boxes = Object.keys(CONSENTS).map((name) => h("input", { type: "checkbox", name }));
  const condition = h("select", option("", "Drawn, in balance"), study.conditions.map(({ name }) => option(name)));
  const outcome = h("span", { role: "status" });

  async function enrol({ target }) {
    const consent = Object.fromEntries(boxes.map((box) => [box.name, box.checked]));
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
