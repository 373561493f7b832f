// The turns of a conversation, with the causes of each feeling marked where they were said.

import { button, chip, h } from "./dom.js";
import { redraw } from "./steady.js";
import { AUTHORS, COMMANDS, MISHEARD, SAFETY, isRunning, percent, seconds, spaced } from "./wording.js";

const NEAR_THE_END = 80; // pixels
const MOST_SHOWN = 300; // characters of a call or a result; the export has the rest

export class Transcript {
  #atEnd = true;

  /** Without `onChoose`, turns cannot be chosen. A `bare` one shows only the words. */
  constructor({ onChoose, bare = false, follows = true } = {}) {
    Object.assign(this, { onChoose, bare, follows });
    this.element = h("ol.transcript", { tabindex: 0, "aria-label": "Transcript" });
    const list = this.element;
    // Only the reader's scrolling upwards lets go of the end: the list also moves when it is resized.
    let top = 0;
    list.addEventListener("scroll", () => {
      const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END;
      if (atEnd || list.scrollTop < top) this.#atEnd = atEnd;
      top = list.scrollTop;
    });
    new ResizeObserver(() => this.#follow()).observe(list);
  }

  #follow() {
    if (this.#atEnd && this.follows) this.element.scrollTop = this.element.scrollHeight;
  }

  show(turns, { chosen, robotName = "Pepper", whenEmpty } = {}) {
    const causes = this.bare ? [] : turns.flatMap((turn) => turn.causes);
    const items = turns.map((turn) => {
      const own = causes.filter((cause) => cause.turn === turn.index).map((cause) => cause.text);
      return this.#item(turn, own, turn.index === chosen, robotName);
    });
    redraw(this.element, items.length ? items : h("li.blank", whenEmpty));
    this.#follow();
  }

  reveal() {
    this.element.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  #item(turn, causes, isChosen, robotName) {
    const choose = () => this.onChoose?.(turn.index);
    const handle = { "aria-pressed": String(isChosen), "data-key": `turn-${turn.index}` };
    const said = (turn.heard || (turn.misheard && !this.bare)) && [
      h(turn.misheard ? "p.person.unsure" : "p.person", h("span.unseen", "Person: "), marked(turn.heard || "…", causes)),
      !this.bare && h("div.facts.of-person", aboutPerson(turn)),
    ];
    const waits = turn.waiting ? "Waiting for the operator…" : "…";
    const silence = turn.underWay ? waits : turn.tool_calls?.length ? "Calls a tool" : "No reply";
    return h(
      isChosen ? "li.turn.chosen" : "li.turn",
      { onclick: choose },
      this.onChoose && button(`Turn ${turn.index}`, null, { ...handle, class: "handle" }),
      said,
      turn.reply
        ? h("p.robot", h("span.unseen", `${robotName}: `), turn.reply)
        : (turn.underWay || !this.bare) && h("p.robot.silent", silence),
      !this.bare && h("div.facts", aboutRobot(turn)),
    );
  }
}

const brief = (text) => h("code", text.length > MOST_SHOWN ? `${text.slice(0, MOST_SHOWN)}…` : text);

function marked(text, causes) {
  if (!causes.length) return text;
  const literal = (cause) => cause.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const any = causes.sort((a, b) => b.length - a.length).map(literal).join("|");
  const pieces = text.split(new RegExp(`(${any})`));
  return pieces.map((piece, place) => (place % 2 ? h("mark", { title: "A cause" }, piece) : piece));
}

function answerOf({ item, status, value, label }) {
  if (status !== "answered") return chip(`${spaced(item)}: ${status}`, "notice");
  const answer = value === null ? "answered" : label ? `${label} (${value})` : value;
  return chip(`✓ ${spaced(item)}: ${answer}`, "good");
}

function aboutPerson({ affect, safety, review, misheard, language, command, score }) {
  const fused = affect?.fused;
  return [
    safety && chip(`⚠ ${SAFETY[safety].title}`, "crisis"),
    misheard && chip(`? ${MISHEARD[misheard]}${misheard === "language" && language ? ` (${language})` : ""}`, "notice"),
    command && chip(COMMANDS[command] ?? `Asked for ${command}`, command === "stop_recording" && "notice"),
    score && answerOf(score),
    affect?.mismatch && chip("≠ Voice and words differ", "notice"),
    fused && chip(`${fused.emotion} ${percent(fused.confidence)}`),
    review?.emotion && chip(`✓ Reviewed: ${review.emotion}`, "good"),
    review?.note && h("p.aside", `Note: ${review.note}`),
  ];
}

function aboutRobot(turn) {
  const byHand = ["edited", "operator"].includes(turn.author);
  const latency = turn.heard && turn.reply && turn.timings_ms.first_clause;
  return [
    turn.reply && turn.author && chip(AUTHORS[turn.author], byHand && "notice"),
    turn.interrupted && turn.reply && chip("Cut short", "notice"),
    turn.spoken === false && chip("Shown, not spoken", "notice"),
    turn.reply && turn.writer && chip(`Writer: ${turn.writer}`),
    turn.activity && chip(`${spaced(turn.activity.name)}: ${isRunning(turn.activity) ? `step ${turn.activity.step}` : turn.activity.state}`),
    turn.farewell && chip(turn.farewell === "time" ? "Time is up" : "Takes its leave"),
    latency > 0 && h("span", `after ${seconds(latency)}`),
    turn.tool_results?.map(({ content }) => h("p.aside", content === null ? "⚠ The tool failed, or timed out." : ["Tool's result: ", brief(content)])),
    turn.tool_calls?.map((call) => h("p.aside", "Calls ", brief(`${call.name} ${call.arguments}`))),
    turn.direction && h("p.aside", "Direction: ", brief(turn.direction)),
    turn.played && h("p.aside", `Gesture chosen: ${turn.behaviour.gesture ?? "none"}. Played: ${turn.played.join(", ") || "none"}.`),
    turn.draft && !turn.underWay && turn.draft !== turn.reply && h("p.aside", `Draft: ${turn.draft}`),
    turn.review?.reply && h("p.aside", `✓ Better reply: ${turn.review.reply}`),
  ];
}
