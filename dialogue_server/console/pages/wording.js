// How the server's values are put to a reader.

export const AUTHORS = {
  agent: "Agent",
  fixed: "Fixed words",
  greeting: "Greeting",
  approved: "Agent, approved",
  edited: "Agent, edited by operator",
  operator: "Operator",
  caller: "Caller's history",
};

export const SIDES = { text: "Words", voice: "Voice", fused: "Fused" };

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const nameOf = (session) => session.participant ?? `Guest ${session.id.slice(0, 6)}`;
export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });
export const clock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });
