// Watch: every live conversation, and the Wizard of Oz's desk for the one that is open.
// Once one is open, only the operator opens another.

import { chooseActivity, startActivity } from "./activities.js";
import { getOrNull, route } from "./api.js";
import { Desk } from "./desk.js";
import { button, chip, empty, fill, h, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { Insight } from "./insight.js";
import { askToMove } from "./move.js";
import { redraw, steadyOrder } from "./steady.js";
import { Thread, quotesMemories } from "./thread.js";
import { Transcript } from "./transcript.js";
import { DELETED, PRESENCE, SAFETY, nameOf } from "./wording.js";

const LINKS = {
  listening: ["● Hearing audio", "good"],
  connected: ["◐ Connected, no audio", "good"],
  disconnected: ["○ Disconnected", "notice"],
  http: ["◇ Over HTTP", null],
};

const isLive = (entry) => Boolean(entry) && entry.link !== "disconnected" && !entry.ended_at;
const linkOf = (entry) => (entry.ended_at ? ["■ Over", "notice"] : LINKS[entry.link]);

export function watchView(facts, feed, alerts) {
  const insight = new Insight(facts);
  const transcript = new Transcript({ onChoose: choose });
  const [list, heading, deskPlace, nothing] = [h("ul"), h("div.heading"), h("div"), h("div.card")];
  const inOrder = steadyOrder(list, () => draw());
  const emotions = new Map(); // of each conversation's latest turn
  let [roster, open, isShown] = [[], null, false];

  const room = h("div.room", h("div.middle", h("div.card.conversation", heading, transcript.element), deskPlace), insight.element);
  const element = h("section.watch", h("h1.unseen", "Watch"), h("aside.roster", h("h2", "Live"), list), nothing, room);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && isShown && !document.querySelector("dialog") && open?.session) open.desk.stop();
  });

  const entryOf = (id) => roster.find((each) => each.id === id);

  function choose(index) {
    open.chosen = open.chosen === index ? null : index;
    drawTurns();
  }

  async function offerActivity() {
    const { session, thread } = open;
    const script = await chooseActivity(`Start an activity with ${nameOf(session)}`, thread.turns);
    if (script) await startActivity(session.id, script);
  }

  function enter(id) {
    open = { id, desk: new Desk(id, facts, offerActivity), thread: new Thread(), chosen: null, session: null, isDeleted: false };
    fill(deskPlace, open.desk.element);
    draw(true);
    return recall(open);
  }

  /** Fetch its turns afresh. */
  async function recall(entered) {
    const since = entered.thread.mark();
    const session = await getOrNull(route`sessions/${entered.id}?last=100`);
    if (!session) return lose(entered);
    entered.session = session;
    entered.thread.recall(session.turns, since);
    const waiting = entryOf(entered.id)?.proposal;
    if (waiting) entered.thread.take({ type: "proposed", turn: waiting });
    if (entered === open) draw(true);
  }

  function lose(entered) {
    Object.assign(entered, { isDeleted: true, session: null, thread: new Thread() });
    drafts.forget(entered.id);
    if (entered !== open) return;
    fill(deskPlace);
    draw(true);
  }

  async function refresh() {
    const entered = open;
    if (!entered || entered.isDeleted) return;
    if (entered.thread.turns.some(quotesMemories)) await recall(entered);
    const now = await getOrNull(route`sessions/${entered.id}?last=0`);
    if (!now) return lose(entered);
    if (["id", "participant", "ended_at", "recording_stopped_at"].some((name) => now[name] !== entered.session?.[name])) await recall(entered);
    if (isShown) await entered.desk.offerParticipants();
  }

  function enterNewest() {
    const newest = roster.findLast(isLive);
    if (newest) enter(newest.id);
    if (open) history.replaceState(null, "", `#/watch/${open.id}`); // so that a reload stays too
  }

  function marksOf(entry) {
    const kinds = new Set(alerts.open.filter((alert) => alert.session === entry.id).map((alert) => alert.kind));
    return [...kinds].map((kind) => chip(`⚠ ${SAFETY[kind].title}`, "crisis"));
  }

  function item(entry) {
    if (!entry) return h("li.gone", "Gone");
    const attributes = { href: `#/watch/${entry.id}`, "data-key": entry.id, "aria-current": entry.id === open?.id && "true" };
    const about = [entry.condition?.name, emotions.get(entry.id)].filter(Boolean).join(" · ");
    const marks = [marksOf(entry), presenceOf(entry), entry.proposal && chip("Reply waiting", "notice")];
    return h("li", h("a", attributes, h("strong", nameOf(entry)), h("span", about), h("span", linkOf(entry)[0]), marks));
  }

  function draw(withTurns = false) {
    const liveFirst = roster.toSorted((a, b) => isLive(b) - isLive(a));
    redraw(list, inOrder(liveFirst).map(item));
    const listed = entryOf(open?.id) ?? { link: "disconnected" };
    const entry = open?.session && { ...open.session, ...listed, ended_at: listed.ended_at ?? open.session.ended_at };
    [room.hidden, nothing.hidden] = [!entry, Boolean(entry)];
    redraw(nothing, !entry && vacancy());
    redraw(heading, entry && headline(entry));
    if (entry) {
      deskPlace.hidden = Boolean(entry.ended_at);
      open.desk.show(entry, !open.thread.turns.length);
    }
    if (withTurns && open) drawTurns();
  }

  function vacancy() {
    if (open) return open.isDeleted ? empty(...DELETED) : empty("Opening…");
    const talk = h("a", { href: "#/talk" }, "Talk");
    return empty("No conversation is live", "Connect a robot with ", h("code", "empathos bridge"), ", or say something in ", talk, ".");
  }

  function headline(entry) {
    const next = !isLive(entry) && roster.findLast(isLive);
    return [
      h("h2", nameOf(entry)),
      next && h("a.small", { href: `#/watch/${next.id}` }, `Go to ${nameOf(next)}`),
      entry.study && chip(`${entry.study} · ${entry.condition.name}`),
      open.session.recording_stopped_at && chip("■ Not recorded", "notice"),
      presenceOf(entry),
      chip(...linkOf(entry)),
      button("Move…", () => askToMove(open.session, open.thread.turns), { class: "slim" }),
      h("a.small", { href: `#/review/${entry.id}` }, "Review"),
    ];
  }

  function drawTurns() {
    const { thread, chosen, session, id } = open;
    transcript.show(thread.turns, { chosen, robotName: session?.persona?.name ?? session?.robot_name, whenEmpty: "Nothing has been said yet." });
    insight.show(id, thread.turns, chosen);
  }

  alerts.onChange = () => draw();
  feed.on("joined", () => open && !open.isDeleted && recall(open).catch(() => {}));
  feed.on("changed", ({ moved }) => moved.includes(open?.id) && recall(open).catch(() => {}));
  feed.on("roster", ({ conversations }) => {
    roster = conversations;
    for (const id of emotions.keys()) if (!entryOf(id)) emotions.delete(id);
    if (isShown && !open) enterNewest();
    draw();
  });
  feed.on("event", ({ session, event }) => {
    const entry = entryOf(session);
    if (entry && ["proposed", "say", "stop", "turn"].includes(event.type)) {
      entry.proposal = event.type === "proposed" ? event.turn : null;
    }
    const isOpen = session === open?.id && !open.isDeleted;
    if (event.type === "turn" && event.turn.heard) emotions.set(session, event.turn.affect.fused?.emotion);
    if (isOpen && event.type === "turn" && event.turn.interrupted && !event.turn.heard && !event.turn.reply) {
      toast("The robot was cut off before it began, so those words were not said.", true);
    }
    draw(isOpen && open.thread.take(event));
  });

  async function show(id) {
    isShown = true;
    if (id && id !== open?.id) return enter(id);
    if (!id && !isLive(entryOf(open?.id))) open = null;
    if (open) history.replaceState(null, "", `#/watch/${open.id}`);
    else enterNewest();
    draw(true);
    await refresh();
  }

  return { element, show, refresh, leave: () => (isShown = false) };
}

function presenceOf({ presence }) {
  return presence && chip(...PRESENCE[presence]);
}
