// Choosing a participant, and moving a conversation to them.

import { call, get, route } from "./api.js";
import { confirmed, field, h, option, toast } from "./dom.js";
import { nameOf } from "./wording.js";

const OUTSIDE = "outside";

/** An option for each real person who takes part. */
export async function participantOptions() {
  const studies = await get(route`studies`);
  const everyone = await Promise.all(studies.map(({ name }) => get(route`studies/${name}/participants`)));
  const willing = everyone.flat().filter((person) => person.consent.take_part && !person.simulated);
  return willing.map(({ id, code, study, condition }) => option(id, `${id} (${[code, study, condition].filter(Boolean).join(", ")})`));
}

/** Resolves to the conversation that has the moved turns, or to null if nothing was moved. */
export async function askToMove(session, turns) {
  const others = (await participantOptions()).filter(({ value }) => value !== session.participant);
  const whom = h("select", { required: true }, option("", "Choose…"), others, option(OUTSIDE, "Someone outside the study"));
  const later = turns.filter((turn) => turn.index > 1);
  const from = h(
    "select",
    option(1, "The whole conversation"),
    later.map(({ index, heard, reply }) => option(index, `From turn ${index}: ${(heard || reply).slice(0, 40)}`)),
  );
  const consequence =
    "Unless the receiver has agreed to audio, the recordings go for good. So do memories drawn from these turns. " +
    "Moving only the later turns makes two conversations, and ends both.";
  const fields = [field("Who was speaking", whom), field("What to move", from)];
  if (!(await confirmed(`Move the words of ${nameOf(session)}?`, consequence, "Move", fields))) return null;
  const order = { participant: whom.value === OUTSIDE ? null : whom.value, from_turn: Number(from.value) };
  const moved = await call("POST", route`sessions/${session.id}/move`, order);
  toast(`Moved to ${nameOf(moved)}.`);
  return moved;
}
