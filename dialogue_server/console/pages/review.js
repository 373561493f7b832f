// Review: the stored conversations, a page at a time.

import { get, route } from "./api.js";
import { button, chip, empty, field, fill, h, option, table } from "./dom.js";
import { openReplay } from "./replay.js";
import { clock, day, nameOf } from "./wording.js";

const PAGE = 25;

export function reviewView(facts) {
  const element = h("section.review");
  let cursors = [""]; // of this page, and of those before it
  let filter = { study: "", participant: "" };
  let replay = null;
  let visit = 0; // an answer that arrives after a later visit is dropped

  function row(session) {
    const opening = session.opening ?? "Nothing was said.";
    return [
      h("a.whole", { href: `#/review/${session.id}` }, nameOf(session)),
      h("span.whole", `${day(session.created_at)}, ${clock(session.created_at)}`),
      h("span.whole", session.study ? `${session.study} · ${session.condition.name}` : "–"),
      h(session.opening ? "span.opening" : "span.opening.quiet", session.crisis && chip("⚠ Crisis", "crisis"), opening),
      session.turn_count,
      session.reviewed_count,
    ];
  }

  async function list() {
    const { study, participant } = filter;
    const now = ++visit;
    const [studies, page] = await Promise.all([
      get(route`studies`),
      get(route`sessions?study=${study}&participant=${participant}&after=${cursors.at(-1)}&limit=${PAGE}`),
    ]);
    if (now !== visit) return;
    const onchange = () => (location.hash = `#/review/study/${choice.value}`);
    const choice = h("select", { onchange, "data-key": "study" }, option("", "All"), studies.map(({ name }) => option(name)));
    choice.value = study;
    const newer = () => (cursors.pop(), list());
    const older = () => (cursors.push(page.next), list());
    const heads = ["Who", "When", "Study", "First words", "Turns", "Reviewed"];
    fill(
      element,
      h("div.heading", h("h1", participant ? `Conversations of ${participant}` : "Conversations"), field("Study", choice)),
      h("div.card", page.sessions.length ? table(heads, page.sessions.map(row)) : empty("No conversations", "They appear here as soon as they begin.")),
      h(
        "div.row.pages",
        button("← Newer", newer, { disabled: cursors.length < 2, "data-key": "newer" }),
        h("span.quiet", `Page ${cursors.length}`),
        button("Older →", older, { disabled: !page.next, "data-key": "older" }),
      ),
    );
  }

  function leave() {
    replay?.stop();
  }

  /** `#/review/ID`, `#/review/study/NAME` or `#/review/participant/PSEUDONYM`. */
  async function show(first, second) {
    leave();
    if (first && !Object.hasOwn(filter, first)) {
      const now = ++visit;
      const opened = await openReplay(first, facts);
      if (now === visit) fill(element, (replay = opened).element);
      return;
    }
    if (first) [filter, cursors] = [{ study: "", participant: "", [first]: second ?? "" }, [""]];
    await list();
  }

  return { element, show, leave };
}
