// Review: the stored conversations, a page at a time.

import { get, route } from "./api.js";
import { button, chip, empty, field, fill, h, option, table } from "./dom.js";
import { Replay } from "./replay.js";
import { redraw, steadyOrder } from "./steady.js";
import { SAFETY, clock, day, nameOf } from "./wording.js";

const PAGE = 25;
const HEADS = ["Who", "When", "Study", "First words", "Turns", "Reviewed"];

function row(session) {
  if (!session) return HEADS.map((_, place) => (place ? "" : h("span.quiet", "Gone")));
  const marks = Object.entries(SAFETY).map(([kind, { short }]) => session[kind] && chip(`⚠ ${short}`, "crisis"));
  return [
    h("a.whole", { href: `#/review/${session.id}` }, nameOf(session)),
    h("span.whole", `${day(session.created_at)}, ${clock(session.created_at)}`),
    h("span.whole", session.study ? `${session.study} · ${session.condition.name}` : "–"),
    h(session.opening ? "span.opening" : "span.opening.quiet", marks, session.opening ?? "Nothing was said."),
    session.turn_count,
    session.reviewed_count,
  ];
}

export function reviewView(facts) {
  const element = h("section.review");
  const [title, rows, pages] = [h("h1"), h("div.card"), h("div.row.pages")];
  const choice = h("select", { onchange: () => (location.hash = `#/review/${choice.value}`) });
  const sheet = [h("div.heading", title, field("Study", choice)), rows, pages];
  const inOrder = steadyOrder(rows, () => page && draw());
  let cursors = [""]; // of this page, and of those before it
  let [kind, name] = ["", ""]; // of the filter
  let [replay, page, isListing] = [null, null, false];
  let fetches = 0; // an answer that arrives after a later one was asked for is dropped

  async function list(afresh = true) {
    const fetch = ++fetches;
    const [study, participant] = ["study", "participant"].map((each) => (each === kind ? name : ""));
    const [studies, found] = await Promise.all([
      get(route`studies`),
      get(route`sessions?study=${study}&participant=${participant}&after=${cursors.at(-1)}&limit=${PAGE}`),
    ]);
    if (fetch !== fetches) return;
    afresh ||= !page;
    page = found;
    if (afresh || document.activeElement !== choice) {
      const filters = new Map(studies.map((each) => [`study/${each.name}`, each.name]));
      if (name) filters.set(`${kind}/${name}`, participant ? `Only ${name}` : name);
      redraw(choice, option("", "All"), [...filters].map((each) => option(...each)));
      choice.value = name && `${kind}/${name}`;
    }
    redraw(title, participant ? `Conversations of ${participant}` : "Conversations");
    draw(afresh);
  }

  function turnPage(change) {
    change();
    page = null;
    return list();
  }

  function draw(afresh) {
    const sessions = inOrder(page.sessions, afresh);
    redraw(rows, sessions.length ? table(HEADS, sessions.map(row)) : empty("No conversations", "They appear here as soon as they begin."));
    redraw(
      pages,
      button("← Newer", () => turnPage(() => cursors.pop()), { disabled: cursors.length < 2, "data-key": "newer" }),
      h("span.quiet", `Page ${cursors.length}`),
      button("Older →", () => page && turnPage(() => cursors.push(page.next)), { disabled: !page.next, "data-key": "older" }),
    );
  }

  /** Nothing is kept to be shown again, as it may have been deleted by then. */
  function leave() {
    replay?.close();
    [replay, page, isListing, fetches] = [null, null, false, fetches + 1];
    fill(rows);
  }

  /** `#/review/ID`, `#/review/study/NAME` or `#/review/participant/PSEUDONYM`. */
  async function show(first = "", second = "") {
    leave();
    if (first && !["study", "participant"].includes(first)) {
      fill(element, (replay = new Replay(first, facts)).element);
      return replay.refresh(true);
    }
    if (first !== kind || second !== name) [kind, name, cursors] = [first, second, [""]];
    isListing = true;
    if (!rows.isConnected) fill(element, sheet);
    await list();
  }

  const refresh = (isNews) => (isListing ? list(false) : replay?.refresh(isNews));
  return { element, show, leave, refresh };
}
