// What the server made of one turn: its affect, the way there, its causes and its latency.

import { get, route } from "./api.js";
import { Circumplex, Timeline, swatch } from "./charts.js";
import { fill, h } from "./dom.js";
import { drawGraph } from "./graph.js";
import { SIDES, percent, seconds } from "./wording.js";

const STAGES = { heard: "Words", affect: "Affect", causes: "Causes", proposed: "Draft", first_clause: "Reply" };

export class Insight {
  #graphOf = null;

  constructor(facts) {
    this.circumplex = new Circumplex(facts.emotions);
    this.timelines = [new Timeline("valence"), new Timeline("arousal")];
    [this.legend, this.graph, this.latency] = [h("dl.legend"), h("div"), h("div")];
    const card = (title, ...content) => h("section.card", h("h2", title), content);
    this.element = h(
      "div.insight",
      card("Affect", this.circumplex.element, this.legend),
      card("Over time", h("div.timelines", this.timelines.map((timeline) => timeline.element))),
      card("Why", this.graph),
      card("Latency", this.latency),
    );
    this.show(null, []);
  }

  /** Shows the `chosen` turn, or else the latest. */
  show(sessionId, turns, chosen) {
    const felt = turns.filter((turn) => turn.affect?.fused);
    const soFar = felt.filter((turn) => !chosen || turn.index <= chosen);
    const turn = soFar.at(-1);
    this.circumplex.show(soFar);
    for (const timeline of this.timelines) timeline.show(felt, turn?.index);
    fill(this.legend, Object.keys(SIDES).map((side) => entry(side, turn?.affect[side])));
    fill(this.latency, latency(turn, felt));
    this.#explain(sessionId, turn);
  }

  async #explain(sessionId, turn) {
    const key = turn?.causes.length ? `${sessionId}/${turn.index}` : null;
    if (key && key === this.#graphOf) return;
    this.#graphOf = key;
    if (!key) return fill(this.graph, h("p.quiet", turn && !turn.underWay ? "No cause was found." : "Nothing yet."));
    fill(this.graph); // the last one may be another person's
    const { graphs } = await get(route`sessions/${sessionId}/turns/${turn.index}/graph`).catch(() => ({ graphs: [] }));
    if (key !== this.#graphOf) return;
    const [likeliest] = turn.causes;
    const graph = graphs.find((each) => each.causes.includes(likeliest.text));
    fill(
      this.graph,
      h("p", h("mark", likeliest.text), h("span.quiet", ` ${percent(likeliest.score)}`)),
      graph && drawGraph(graph, turn.causes.map((cause) => cause.path)),
    );
  }
}

function entry(side, estimate) {
  const share = estimate && h("span.quiet", ` ${percent(estimate.confidence)}`);
  return h("div", h("dt", swatch(side), SIDES[side]), h("dd", estimate?.emotion ?? "–", share));
}

function latency(turn, turns) {
  const stages = Object.entries(STAGES).filter(([stage]) => turn?.timings_ms[stage] != null);
  if (!stages.length) return h("p.quiet", "Nothing yet.");
  const max = Math.max(1000, ...stages.map(([stage]) => turn.timings_ms[stage]));
  const waits = turns.flatMap((each) => each.timings_ms.first_clause ?? []).sort((a, b) => a - b);
  const median = (waits[(waits.length - 1) >> 1] + waits[waits.length >> 1]) / 2;
  const bar = ([stage, name]) => {
    const value = turn.timings_ms[stage];
    return h("label.bar", h("span", name), h("progress", { max, value }), h("span", seconds(value)));
  };
  return [stages.map(bar), waits.length > 1 && h("p.quiet", `Median to the reply: ${seconds(median)}`)];
}
