// One stored conversation: played back, corrected, annotated, exported or deleted.

import { call, get, pause, route } from "./api.js";
import { Correction } from "./correction.js";
import { button, chip, confirmed, field, fill, h, toast } from "./dom.js";
import { Insight } from "./insight.js";
import { Transcript } from "./transcript.js";
import { Voice } from "./voice.js";
import { clock, count, day, nameOf } from "./wording.js";

const READ_A_SECOND = 20; // characters, of a turn that has no recording
const voice = new Voice();

export async function openReplay(id, facts) {
  let { session, turns, actions, next } = await get(route`sessions/${id}/turns`);
  let [place, playing] = [0, null];
  const insight = new Insight(facts);
  const correction = new Correction(id, facts, draw);
  const onChoose = (index) => (stop(), go(turns.findIndex((turn) => turn.index === index)));
  const transcript = new Transcript({ onChoose, follows: false });
  const play = button("▶ Play", () => (playing ? stop() : playOn()), { class: "primary", disabled: !turns.length });
  const position = h("span.quiet");
  const more = button("Load later turns", () => loadMore().then(draw));

  function draw() {
    const chosen = turns[place]?.index;
    transcript.show(turns, { chosen, robotName: session.robot_name, whenEmpty: "Nothing was said." });
    insight.show(id, turns, chosen);
    fill(position, chosen && `Turn ${chosen} of ${session.turn_count}`);
    more.hidden = !next;
  }

  async function loadMore() {
    const page = await get(route`sessions/${id}/turns?after=${next}`);
    turns = [...turns.filter((turn) => turn.index < page.turns[0]?.index), ...page.turns];
    next = page.next;
  }

  async function go(to) {
    if (to >= turns.length && next) await loadMore();
    place = Math.max(Math.min(to, turns.length - 1), 0);
    correction.show(turns[place]);
    draw();
    transcript.reveal();
  }

  async function playOn() {
    const run = (playing = {});
    fill(play, "❚❚ Pause");
    try {
      while (playing === run) {
        const turn = turns[place];
        if (turn.has_audio) await voice.play(route`sessions/${id}/turns/${turn.index}/audio`);
        else await pause(Math.min(turn.heard.length / READ_A_SECOND, 8));
        if (playing === run && turn.reply) await voice.say(turn.reply, turn.behaviour.voice);
        if (playing !== run || (place === turns.length - 1 && !next)) break;
        await go(place + 1);
      }
    } finally {
      if (playing === run) stop();
    }
  }

  function stop() {
    playing = null;
    voice.stop();
    fill(play, "▶ Play");
  }

  async function saveNote({ target }) {
    await call("PUT", route`sessions/${id}/note`, { note: target.value });
    toast("Saved the note.");
  }

  async function erase() {
    const consequence = "Its words, reviews and recordings go for good.";
    if (!(await confirmed("Delete this conversation?", consequence, "Delete"))) return;
    await call("DELETE", route`sessions/${id}`);
    location.hash = "#/review";
    toast("Deleted.");
  }

  const step = (label, by) => button(label, () => (stop(), go(place + by)));
  const deed = ({ at, action, value }) => h("li", `${clock(at)} ${action} ${value ?? ""}`);
  const element = h(
    "div.replay",
    h(
      "div.heading",
      h("a", { href: "#/review" }, "← All"),
      h("h1", nameOf(session)),
      session.study && chip(`${session.study} · ${session.condition.name}`),
      h("span.quiet.spread", `${day(session.created_at)}, ${clock(session.created_at)}`),
      h("a.button", { href: route`sessions/${id}/report`, target: "_blank" }, "Report"),
      h("a.button", { href: route`sessions/${id}/export` }, "Export"),
      button("Delete", erase, { class: "danger" }),
    ),
    h("div.card.conversation", h("div.row", play, step("Previous", -1), step("Next", 1), position), transcript.element, more),
    h(
      "div.remarks",
      correction.element,
      h(
        "div.card",
        field("Note on the conversation", h("textarea", { rows: 3, maxlength: 2000, onchange: saveNote }, session.note)),
        session.situation && h("p.quiet", `Situation: ${session.situation}`),
        h("p.quiet.small", session.expires_at ? `Kept until ${day(session.expires_at)}.` : "Kept until it is deleted."),
        actions.length > 0 && h("details", h("summary", count(actions.length, "operator's action")), h("ol.deeds", actions.map(deed))),
      ),
    ),
    insight.element,
  );
  await go(0);
  return { element, stop };
}
