// One study: its conditions, enrolment, and each participant's consent.

import { call, get, route } from "./api.js";
import { button, chip, confirmed, empty, field, fill, form, h, option, table, tick, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { DETAILS, detailOf } from "./participant.js";
import { redraw, steadyOrder } from "./steady.js";
import { CONSENTS, GIVERS, capital, personaOf, spaced } from "./wording.js";

const LOSSES = {
  audio: "Their recordings go for good.",
  training: "Any switched agent that learned from them is erased.",
  memory: "What the robot remembers of them goes for good.",
};
const HEADS = ["Pseudonym", "Condition", "Visits", ...Object.values(CONSENTS).map(([short]) => short), "Actions"];
const SWITCHES = ["causes", "gestures", "empathy", "recall", "wizard"];

const giverChoice = () => h("select", option("", "Not recorded"), Object.entries(GIVERS).map((each) => option(...each)));

/** What withdrawing it erases. A withdrawal always holds, so this page's own view must not decide. */
async function lossOf(id, part) {
  if (part !== "take_part") return LOSSES[part];
  const { consent } = await get(route`participants/${id}`);
  return ["memory", "training"].filter((each) => consent[each]).map((each) => LOSSES[each]).join(" ");
}

export function openStudy(study) {
  const giver = giverChoice();
  const [people, conditions] = [h("div"), h("div")];
  const inOrder = steadyOrder(people, draw);
  let [everyone, fetches] = [[], 0];

  async function refresh(latest = study) {
    study = latest;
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
      personaLink(condition.name),
      [condition.activity && spaced(condition.activity), condition.profile && `${condition.profile} profile`, condition.writer && `${condition.writer} writer`].filter(Boolean).join(", ") || h("span.quiet", "–"),
    ];
    redraw(conditions, table(["Condition", "Enrolled", "Affect", ...SWITCHES.map(capital), "Persona", "Also"], study.conditions.map(design)));
  }

  function personaLink(condition) {
    const [own, shared] = [condition, null].map((whose) => study.personas.find((each) => each.condition === whose));
    const href = own ? `#/personas/${study.name}/${condition}` : `#/personas/${study.name}`;
    return h("a.whole", { href }, own ? personaOf(own) : shared ? `The study's: ${shared.name ?? "unnamed"}` : "None");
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
      h("span.whole", h("a", { href: `#/review/participant/${person.id}` }, person.id), person.simulated && [" ", chip("simulated")], person.code && h("div.quiet.small.code-of", person.code)),
      h("span.whole", person.condition),
      person.visits,
      ...Object.entries(CONSENTS).map(box),
      h(
        "div.row.whole",
        button("Talk", () => talk(person), { disabled: !person.consent.take_part, once: true, "aria-label": `Talk as ${person.id}` }),
        h("a.button", { href: `#/studies/${study.name}/${person.id}`, "aria-label": `Memories, pace and history of ${person.id}` }, "Details"),
        button("Delete", () => forget(person), { class: "danger", "aria-label": `Delete ${person.id}` }),
      ),
    ];
  }

  let changing = Promise.resolve(); // in order, each based on the one before

  function changeConsent(id, part, box) {
    const [given, given_by] = [box.checked, giver.value || null];
    const change = async () => {
      try {
        const { consented_at: seen } = everyone.find((person) => person.id === id);
        const loss = !given && (await lossOf(id, part));
        if (loss && !(await confirmed(part === "take_part" ? `Withdraw ${id}?` : `Withdraw ${CONSENTS[part][0].toLowerCase()} for ${id}?`, loss, "Withdraw"))) return;
        const changed = await call("PATCH", route`participants/${id}/consent`, { [part]: given, based_on: seen, given_by });
        fetches += 1;
        everyone = everyone.map((person) => (person.id === id ? changed : person));
        toast(`Recorded the consent of ${id}${given_by ? `, given by ${GIVERS[given_by].toLowerCase()}` : ""}.`);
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
    if (!(await confirmed(`Delete ${person.id}?`, "Their conversations, recordings and memories go for good.", "Delete"))) return;
    await call("DELETE", route`participants/${person.id}`);
    drafts.forget(person.id);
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
    h("section.card", h("div.heading", h("h2", "Participants"), field("A change of consent is given by", giver)), people),
  ];
  return { content, refresh };
}

function enrolment(study, onEnrolled) {
  const boxes = Object.keys(CONSENTS).map((name) => h("input", { type: "checkbox", name }));
  const condition = h("select", option("", "Drawn, in balance"), study.conditions.map(({ name }) => option(name)));
  const giver = giverChoice();
  const details = Object.entries(DETAILS).map(([name, [, limits]]) => h("input", { name, ...limits }));
  const outcome = h("span", { role: "status" });
  let unanswered = null; // the key of a try that may have enrolled someone

  async function enrol({ target }) {
    const consent = Object.fromEntries(boxes.map((box) => [box.name, box.checked]));
    const unwilling = "Nobody can talk with the robot until that is recorded.";
    if (!consent.take_part && !(await confirmed("Enrol someone who has not agreed to take part?", unwilling, "Enrol"))) return;
    const own = Object.fromEntries(details.map(({ name, value }) => [name, detailOf(name, value)]));
    const chosen = { consent, condition: condition.value || null, given_by: giver.value || null };
    const isRetry = Boolean(unanswered);
    unanswered ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    const person = await call("POST", route`studies/${study.name}/participants`, { ...chosen, ...own }, { "Idempotency-Key": unanswered }).catch((error) => {
      if (error.status === 422 || error.status === 409) unanswered = null;
      throw error;
    });
    unanswered = null;
    target.reset();
    const whose = isRetry ? "the consent form of the person whose enrolment failed just before. Enrol anyone else anew" : "their consent form";
    fill(outcome, "Write ", h("strong", person.id), ` on ${whose}. Nothing here links it to their name.`);
    await onEnrolled();
  }

  return form(
    "form.card",
    enrol,
    h("h2", "Enrol a participant"),
    h("fieldset.consents", h("legend", "They have agreed to"), boxes.map((box) => tick(CONSENTS[box.name][1], box))),
    h(
      "div.row",
      field("Consent given by", giver),
      field("Condition", condition),
      details.map((input) => field(DETAILS[input.name][0], input)),
      h("button.primary", "Enrol"),
    ),
    outcome,
  );
}
