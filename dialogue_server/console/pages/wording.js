// How the server's values are put to a reader.

export const AUTHORS = {
  agent: "Agent",
  fixed: "Fixed words",
  greeting: "Greeting",
  approved: "Agent, approved",
  edited: "Edited by operator",
  operator: "Operator",
  caller: "Caller's history",
};

export const SAFETY = {
  crisis: { title: "Possible crisis", short: "Crisis", advice: "Check on them now." },
  emergency: { title: "Possible emergency", short: "Emergency", advice: "They may be hurt, ill or in danger: go to them now." },
  assistance: { title: "Asks for help", short: "Help", advice: "They want a person to come." },
};

export const PRESENCE = {
  nobody: ["Nobody there", null],
  expected: ["Waiting for them", null],
  talking: ["Talking", "good"],
  unsure: ["? Unsure who this is", "notice"],
  ended: ["They have left", null],
};

export const CONSENTS = {
  take_part: ["Takes part", "Take part, and have their words kept"],
  audio: ["Audio", "Have their voice recorded"],
  training: ["Training", "Have reviewed turns train the model"],
  memory: ["Memory", "Be remembered from visit to visit"],
  outside_writer: ["Outside model", "Have their words sent to an outside language model"],
};

export const GIVERS = { self: "Themselves", guardian: "A guardian" };

export const MISHEARD = { unsure: "Not heard clearly", language: "Not in English", wordless: "A sound, with no words" };

export const COMMANDS = {
  repeat: "Asked to hear it again",
  stop_recording: "Asked to stop recording",
  goodbye: "Said goodbye",
  recall: "Asked what is remembered",
  forget: "Asked to forget that",
  forget_all: "Asked to forget everything",
  secrecy: "Asked for secrecy",
  who_speaks: "Asked whether a person is speaking",
  skip: "Asked to skip",
  stop: "Asked to stop",
};

export const DELETED = ["This conversation has been deleted", "Or its address is wrong. There is nothing to show."];

export function deedOf({ action, value }) {
  if (action === "presence") return PRESENCE[value][0];
  if (action === "stop_recording") return COMMANDS.stop_recording;
  if (action === "moved_in") return value === "1" ? "Moved here" : `Moved here from turn ${value} of another`;
  if (action === "handed_in") return `The robot moved turn ${value} on here from another`;
  return action === "moved_out" ? `Moved away from turn ${value} on` : `${action} ${value ?? ""}`;
}

export const SIDES = { text: "Words", voice: "Voice", fused: "Fused" };

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const spaced = (name) => capital(name.replace(/[-_]/g, " "));
export const personaOf = ({ name, facts }) => `${name ?? "Unnamed"}, ${count(facts, "fact")}`;
export const isRunning = (activity) => Boolean(activity) && !["done", "stopped"].includes(activity.state);
export const nameOf = (session) => session.participant ?? `Guest ${session.id.slice(0, 6)}`;
export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });
export const clock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });
