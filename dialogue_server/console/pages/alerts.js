// An alert takes the top of every view, the tab's title and the speaker, until it is acknowledged.
// A request to stop recording waits below the alerts, and is silent.

import { call, get, route } from "./api.js";
import { button, h, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { redraw } from "./steady.js";
import { SAFETY, clock, day, nameOf } from "./wording.js";

const IN_VIEW = 3;
const BEAT_MS = 1000;
const UNDO_MS = 6000;
const UNSTORED = "alerts";

const STOP = { title: "Asked to stop recording", advice: "Their voice is no longer kept." };

const isStop = (alert) => alert.kind === "stop";
const keyOf = (alert) => `${alert.session}/${alert.turn ?? "stop"}`;
const addressOf = (alert) => (isStop(alert) ? route`stop-requests/${alert.session}` : route`alerts/${alert.session}/${alert.turn}`);

export class Alerts {
  // In the order shown. One that is settled keeps its row for a while, so that no other slides
  // under the pointer. One that the server has not stored is ours alone to remember.
  #rows = new Map((drafts.get(UNSTORED) ?? []).map((alert) => [keyOf(alert), alert]));
  #fetches = 0;
  onChange = () => {};

  constructor(feed, place) {
    this.place = place;
    feed.on("alarm", ({ alert }) => {
      this.#rows.set(keyOf(alert), alert);
      this.#draw();
      this.refresh().catch(() => {}); // only to learn whose it is
    });
    feed.on("changed", ({ deleted, acknowledged }) => {
      for (const [session, turn] of acknowledged) this.#settle(keyOf({ session, turn }));
      for (const [key, alert] of this.#rows) if (deleted.includes(alert.session)) this.#rows.delete(key);
      this.#draw();
    });
    let lit = false;
    setInterval(() => {
      lit = this.open.length > 0 && !lit;
      document.title = lit ? `⚠ ${SAFETY[this.open.at(-1).kind].title.toUpperCase()}` : "Empathos";
      if (lit) chime();
      if (place.matches(":hover")) return;
      for (const [key, { settledAt }] of this.#rows) if (Date.now() > settledAt + UNDO_MS) this.#rows.delete(key);
      this.#draw();
    }, BEAT_MS);
    this.#draw();
  }

  get open() {
    return [...this.#rows.values()].filter((alert) => !alert.settledAt && !isStop(alert));
  }

  async refresh() {
    const fetch = ++this.#fetches;
    const [alerts, stops] = await Promise.all([get(route`alerts`), get(route`stop-requests`)]);
    const stored = new Map([...alerts, ...stops.map((stop) => ({ ...stop, kind: "stop" }))].map((alert) => [keyOf(alert), alert]));
    if (fetch !== this.#fetches) return;
    for (const [key, alert] of this.#rows) if (alert.stored && !stored.has(key)) this.#settle(key);
    for (const [key, alert] of stored) this.#rows.set(key, { ...alert, stored: true });
    this.#draw();
  }

  #settle(key) {
    const alert = this.#rows.get(key);
    if (alert) alert.settledAt ??= Date.now();
  }

  async #acknowledge(key) {
    const alert = this.#rows.get(key);
    try {
      await call("DELETE", addressOf(alert));
    } catch (error) {
      if (alert.stored) throw error;
      toast("That could not be recorded, so other consoles still show it.", true);
    }
    this.#fetches += 1;
    this.#settle(key);
    this.#draw();
  }

  async #undo(key) {
    const alert = this.#rows.get(key);
    this.#fetches += 1;
    delete alert.settledAt;
    const wasStored = alert.stored;
    alert.stored = false; // so that it stays, whatever becomes of the request
    this.#draw();
    await call("PUT", addressOf(alert));
    if (wasStored) await this.refresh();
  }

  #banner([key, alert]) {
    const { title, advice } = SAFETY[alert.kind] ?? STOP;
    const which = nameOf({ id: alert.session, participant: alert.participant }) + (alert.turn ? `, turn ${alert.turn}` : "");
    const open =
      isStop(alert) && alert.participant
        ? h("a.button", { href: `#/studies/${alert.study}/${alert.participant}` }, "Earlier recordings")
        : h("a.button", { href: `#/watch/${alert.session}` }, "Open conversation");
    if (alert.settledAt) {
      const undo = button("Undo", () => this.#undo(key), { once: true });
      return h("div.alert.settled", h("strong", "✓ Acknowledged"), undo, h("span", `${title}: ${which}.`));
    }
    return h(
      isStop(alert) ? "div.alert.stop" : "div.alert",
      h("strong", `${isStop(alert) ? "■" : "⚠"} ${title}`),
      h("span", `${which}, ${day(alert.at)} ${clock(alert.at)}. ${advice}`),
      open,
      button("Acknowledge", () => this.#acknowledge(key), { "data-key": key, once: true }),
    );
  }

  #draw() {
    const open = this.open;
    const [list, more, requests] = (this.parts ??= [h("div.alerts"), h("div.more"), h("div.stops")]);
    if (!list.isConnected) this.place.append(list, more, requests);
    const [alerts, stops] = [false, true].map((wanted) => [...this.#rows].filter(([, alert]) => isStop(alert) === wanted));
    redraw(list, alerts.map((row) => this.#banner(row)));
    redraw(requests, stops.map((row) => this.#banner(row)));
    redraw(more, alerts.length > IN_VIEW && open.length > 0 && `${open.length} to acknowledge: scroll the list.`);
    document.body.classList.toggle("alarmed", open.length > 0);
    drafts.set(UNSTORED, open.filter((alert) => !alert.stored));
    this.onChange();
  }
}

let speaker;

function chime() {
  // A browser makes no sound until the page has been clicked or typed in.
  if (!navigator.userActivation?.hasBeenActive) return;
  speaker ??= new AudioContext();
  const volume = new GainNode(speaker, { gain: 0.15 });
  volume.connect(speaker.destination);
  [880, 660].forEach((frequency, place) => {
    const tone = new OscillatorNode(speaker, { frequency });
    tone.connect(volume);
    tone.start(speaker.currentTime + 0.2 * place);
    tone.stop(speaker.currentTime + 0.2 * place + 0.17);
  });
}
