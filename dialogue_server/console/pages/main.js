// Starts the console, and shows the view that the address names.

import { showAlerts } from "./alerts.js";
import { get, pause, route } from "./api.js";
import { fill, toast } from "./dom.js";
import { Feed } from "./feed.js";
import { reviewView } from "./review.js";
import { studiesView } from "./studies.js";
import { talkView } from "./talk.js";
import { watchView } from "./watch.js";

addEventListener("unhandledrejection", (event) => toast(event.reason.message, true));

async function loadedFacts() {
  for (;;) {
    try {
      return await get(route`facts`);
    } catch {
      await pause(1);
    }
  }
}

const place = () => location.hash.split("/").slice(1).map(decodeURIComponent);
const main = document.querySelector("main");

// A participant's screen shows no estimates and no alerts, and hears of no other conversation.
const isBooth = place()[0] === "participant";
document.body.classList.toggle("booth", isBooth);

const facts = await loadedFacts();
const views = { [isBooth ? "participant" : "talk"]: talkView(facts, isBooth) };
if (!isBooth) {
  const feed = new Feed(document.getElementById("server"));
  showAlerts(feed, document.getElementById("alerts"));
  Object.assign(views, {
    watch: watchView(facts, feed),
    review: reviewView(facts),
    studies: studiesView(facts),
  });
}
fill(main, Object.values(views).map((view) => view.element));

function navigate() {
  const [wanted, ...rest] = place();
  if ((wanted === "participant") !== isBooth) return location.reload();
  const name = Object.hasOwn(views, wanted) ? wanted : "talk";
  for (const [other, view] of Object.entries(views)) {
    view.element.hidden = other !== name;
    if (other !== name) view.leave?.();
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  views[name].show(...rest);
}

addEventListener("hashchange", navigate);
navigate();
