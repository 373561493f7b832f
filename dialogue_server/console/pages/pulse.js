// Keeping the page true. News can be missed, and commands send none, so it also asks by itself.

import { get, route } from "./api.js";
import { drafts } from "./drafts.js";

const BEAT_MS = 3000;
const signOuts = new BroadcastChannel("empathos-sign-out");

/** Nothing of the records stays on the screen, or in the tab. */
export function showOut() {
  drafts.clear();
  document.body.hidden = true;
  location.reload();
}

export function showEveryTabOut() {
  signOuts.postMessage(null);
  showOut();
}

/** Calls each refresher every few seconds, and with `true` when there is news. Returns that call. */
export function startPulse(caller, refreshers) {
  async function checkCaller() {
    const { owner, role } = await get(route`caller`);
    if (owner !== caller.owner || role !== caller.role) showOut();
  }

  async function beat(isNews = false) {
    const outcomes = await Promise.allSettled([checkCaller, ...refreshers].map(async (each) => each(isNews)));
    for (const { reason } of outcomes) {
      if (reason?.status === 401) return showOut();
      if (reason && reason.status === undefined) throw reason; // a fault of ours, not a lost link
    }
  }

  setInterval(beat, BEAT_MS);
  signOuts.onmessage = showOut;
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  document.addEventListener("visibilitychange", () => document.hidden || beat(true));
  return () => beat(true);
}
