// Starting an activity: one of ours, or a lab's own from a file.

import { call, get, route } from "./api.js";
import { confirmed, field, h, option } from "./dom.js";
import { chooseFile } from "./files.js";
import { isRunning, spaced } from "./wording.js";

const OWN = "+";

/** Resolves to the script to begin, or to null. `turns` are the conversation's so far. */
export async function chooseActivity(title, turns) {
  const shipped = await get(route`activities`);
  const about = h("p.quiet.small");
  const describe = () => (about.textContent = shipped[which.value]?.description ?? "A YAML or JSON script of your own.");
  const options = shipped.map(({ name }, place) => option(place, spaced(name)));
  const which = h("select", { onchange: describe }, options, option(OWN, "From a file…"));
  describe();
  const current = turns.findLast((turn) => turn.activity)?.activity;
  const consequence = `${isRunning(current) ? `It takes the place of “${spaced(current.name)}”. ` : ""}The robot begins at once. The person can always say “skip” or “stop”.`;
  if (!(await confirmed(title, consequence, "Start", [field("Activity", which), about], "primary"))) return null;
  if (which.value !== OWN) return shipped[which.value];
  const file = await chooseFile();
  return file && call("POST", route`activities/check`, file);
}

export const startActivity = (sessionId, script) => call("POST", route`sessions/${sessionId}/activity`, script);
