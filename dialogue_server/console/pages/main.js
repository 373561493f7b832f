// Starts the console, and shows the view that the address names.

import { signIn, signOutButton } from "./access.js";
import { Alerts } from "./alerts.js";
import { get, pause, route } from "./api.js";
import { fill, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { Feed } from "./feed.js";
import { personasView } from "./personas.js";
import { showOut, startPulse } from "./pulse.js";
import { reviewView } from "./review.js";
import { studiesView } from "./studies.js";
import { talkView } from "./talk.js";
import { watchView } from "./watch.js";

addEventListener("unhandledrejection", (event) => {
  const { status, message } = event.reason;
  if (status !== undefined) event.preventDefault(); // a refusal, and no fault of ours
  if (status === 401) showOut();
  else toast(message, true);
});

/** Waits for the models, and for a key if one is needed. */
async function admitted() {
  for (;;) {
    try {
      const caller = await get(route`caller`);
      if (caller.role === "operator" || isBooth) return { caller, facts: await get(route`facts`) };
    } catch (error) {
      if (error.status !== 401 && error.status !== 403) {
        await pause(1);
        continue;
      }
    }
    drafts.clear();
    fill(document.getElementById("server"), "Not signed in");
    await signIn(main, isBooth);
  }
}

const place = () => location.hash.split("/").slice(1).map(decodeURIComponent);
const main = document.querySelector("main");

// A participant's screen shows no estimates and no alerts, and hears of no other conversation.
const isBooth = place()[0] === "participant";
document.body.classList.toggle("booth", isBooth);

const { caller, facts } = await admitted();
const views = { [isBooth ? "participant" : "talk"]: talkView(facts, isBooth) };
const refreshers = [(isNews) => Promise.all(Object.values(views).map((view) => view.refresh(isNews)))];
const refresh = startPulse(caller, refreshers);
if (!isBooth) {
  if (caller.owner) document.querySelector("header").append(signOutButton(caller));
  const feed = new Feed(document.getElementById("server"));
  const alerts = new Alerts(feed, document.getElementById("alerts"));
  refreshers.push(() => alerts.refresh());
  feed.on("joined", refresh);
  feed.on("changed", ({ deleted }) => (deleted.forEach(drafts.forget), refresh()));
  Object.assign(views, {
    watch: watchView(facts, feed, alerts),
    review: reviewView(facts),
    studies: studiesView(facts),
    personas: personasView(views.talk.tryOut),
  });
}
fill(main, Object.values(views).map((view) => view.element));

function navigate() {
  const [wanted, ...rest] = place();
  if ((wanted === "participant") !== isBooth) return location.reload();
  const name = Object.hasOwn(views, wanted) ? wanted : "talk";
  for (const [other, view] of Object.entries(views)) {
    view.element.hidden = other !== name;
    if (other !== name) view.leave();
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  views[name].show(...rest);
}

addEventListener("hashchange", navigate);
navigate();
