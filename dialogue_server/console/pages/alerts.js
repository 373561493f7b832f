// A crisis takes the top of every view, the tab's title and the speaker, until it is acknowledged.

import { call, get, route } from "./api.js";
import { button, fill, h } from "./dom.js";
import { clock, day, nameOf } from "./wording.js";

const SHOWN = 3;
const BEAT_MS = 2000;

export function showAlerts(feed, place) {
  const alerts = new Map();
  const keyOf = (alert) => `${alert.session}/${alert.turn}`;

  async function refresh() {
    const before = [...alerts.keys()];
    const stored = await get(route`alerts`);
    // One that the server could not store is ours alone to remember.
    for (const key of before) if (alerts.get(key)?.stored) alerts.delete(key);
    for (const alert of stored) alerts.set(keyOf(alert), { ...alert, stored: true });
    draw();
  }

  async function acknowledge(alert) {
    await call("DELETE", route`alerts/${alert.session}/${alert.turn}`);
    alerts.delete(keyOf(alert));
    draw();
  }

  function banner(alert) {
    const who = nameOf({ id: alert.session, participant: alert.participant });
    return h(
      "div.alert",
      h("strong", "⚠ Possible crisis"),
      h("span", `${who}, turn ${alert.turn}, ${day(alert.at)} ${clock(alert.at)}. Check on them now.`),
      h("a.button", { href: `#/watch/${alert.session}` }, "Open conversation"),
      button("Acknowledge", () => acknowledge(alert), { "data-key": keyOf(alert) }),
    );
  }

  function draw() {
    const latest = [...alerts.values()].sort((a, b) => b.at.localeCompare(a.at));
    const more = latest.length > SHOWN && h("div.alert", `And ${latest.length - SHOWN} more.`);
    fill(place, latest.slice(0, SHOWN).map(banner), more);
    document.body.classList.toggle("alarmed", alerts.size > 0);
  }

  feed.on("joined", refresh);
  feed.on("changed", refresh);
  feed.on("alarm", ({ alert }) => {
    alerts.set(keyOf(alert), alert);
    draw();
    refresh();
  });

  let lit = false;
  setInterval(() => {
    lit = alerts.size > 0 && !lit;
    document.title = lit ? "⚠ POSSIBLE CRISIS" : "Empathos";
    if (lit) chime();
  }, BEAT_MS / 2);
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
