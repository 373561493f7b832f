// Watch: every live conversation, and the Wizard of Oz's desk for the one that is open.

import { get, route } from "./api.js";
import { Desk } from "./desk.js";
import { chip, empty, fill, h } from "./dom.js";
import { Insight } from "./insight.js";
import { Thread } from "./thread.js";
import { Transcript } from "./transcript.js";
import { nameOf } from "./wording.js";

const LINKS = {
  listening: ["● Hearing audio", "good"],
  connected: ["◐ Connected, no audio", "good"],
  disconnected: ["○ Disconnected", "notice"],
  http: ["◇ Over HTTP", null],
};

export function watchView(facts, feed) {
  const [desk, insight] = [new Desk(facts), new Insight(facts)];
  const transcript = new Transcript({ onChoose: choose });
  const [list, heading] = [h("ul"), h("div.heading")];
  const glimpses = new Map(); // of each conversation's latest turn
  let [roster, wanted, open, drawn] = [[], null, null, ""];

  const room = h("div.room", h("div.middle", h("div.card.conversation", heading, transcript.element), desk.element), insight.element);
  const advice = ["Connect a robot with ", h("code", "empathos bridge"), ", or say something in ", h("a", { href: "#/talk" }, "Talk"), "."];
  const nothing = h("div.card", empty("No conversation is live", advice));
  const element = h("section.watch", h("h1.unseen", "Watch"), h("aside.roster", h("h2", "Live"), list), nothing, room);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !element.hidden && !document.querySelector("dialog")) desk.stop();
  });

  const entryOf = (id) => roster.find((each) => each.id === id);

  function choose(index) {
    open.chosen = open.chosen === index ? null : index;
    drawTurns();
  }

  async function enter(id) {
    const entered = (open = id && { id, thread: new Thread(), chosen: null, session: null });
    draw();
    if (!entered) return;
    const session = await get(route`sessions/${id}?last=100`);
    entered.session = session;
    entered.thread.recall(session.turns);
    const waiting = entryOf(id)?.proposal;
    if (waiting) entered.thread.take({ type: "proposed", turn: waiting });
    if (entered === open) draw(true);
  }

  /** Unless one was asked for, stay with a conversation while it lasts, and then take the newest. */
  function settle() {
    const isLive = (entry) => entry && entry.link !== "disconnected";
    const kept = isLive(entryOf(open?.id)) && open.id;
    const id = wanted || kept || (roster.findLast(isLive) ?? entryOf(open?.id) ?? roster.at(-1))?.id;
    if (id !== open?.id) enter(id);
    else draw();
  }

  function item(entry) {
    const { fused, safety } = glimpses.get(entry.id) ?? {};
    const attributes = { href: `#/watch/${entry.id}`, "data-key": entry.id, "aria-current": entry.id === open?.id && "true" };
    const about = [entry.condition?.name, fused?.emotion].filter(Boolean).join(" · ");
    const marks = [safety && chip("⚠ Possible crisis", "crisis"), entry.proposal && chip("Reply waiting", "notice")];
    return h("li", h("a", attributes, h("strong", nameOf(entry)), h("span", about), h("span", LINKS[entry.link][0]), marks));
  }

  function draw(withTurns = false) {
    [room.hidden, nothing.hidden] = [!open, Boolean(open)];
    const entry = entryOf(open?.id) ?? (open?.session && { ...open.session, link: "disconnected" });
    if (entry) desk.show(entry, Boolean(open.session) && !open.thread.turns.length);
    // The roster comes every second, and redrawing it unchanged would swallow clicks.
    const picture = JSON.stringify([roster, [...glimpses], open?.id, Boolean(entry)]);
    if (picture !== drawn) {
      const isAnother = JSON.parse(drawn || "[]")[2] !== open?.id;
      drawn = picture;
      fill(list, roster.map(item));
      if (entry) fill(heading, headline(entry));
      withTurns ||= isAnother;
    }
    if (withTurns && open) drawTurns();
  }

  function headline(entry) {
    return [
      h("h2", nameOf(entry)),
      entry.study && chip(`${entry.study} · ${entry.condition.name}`),
      chip(...LINKS[entry.link]),
      h("a.small", { href: `#/review/${entry.id}` }, "Review"),
    ];
  }

  function drawTurns() {
    const { thread, chosen, session, id } = open;
    transcript.show(thread.turns, { chosen, robotName: session?.robot_name, whenEmpty: "Nothing has been said yet." });
    insight.show(id, thread.turns, chosen);
  }

  feed.on("joined", () => open && enter(open.id));
  feed.on("roster", ({ conversations }) => {
    roster = conversations;
    for (const id of glimpses.keys()) if (!entryOf(id)) glimpses.delete(id);
    settle();
  });
  feed.on("changed", ({ deleted }) => {
    if (deleted.includes(wanted)) wanted = null;
    if (deleted.includes(open?.id)) open = null;
    settle();
  });
  feed.on("event", ({ session, event }) => {
    const entry = entryOf(session);
    if (entry && ["proposed", "say", "stop", "turn"].includes(event.type)) {
      entry.proposal = event.type === "proposed" ? event.turn : null;
    }
    if (event.type === "turn" && event.turn.heard) {
      const safety = event.turn.safety ?? glimpses.get(session)?.safety;
      glimpses.set(session, { fused: { emotion: event.turn.affect.fused.emotion }, safety });
    }
    draw(session === open?.id && open.thread.take(event));
  });

  function show(id) {
    wanted = id;
    desk.forgetParticipants();
    settle();
    draw(true);
  }

  return { element, show };
}
