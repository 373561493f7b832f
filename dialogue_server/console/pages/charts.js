// Affect on the circumplex and over time. Each side has its own shape and dash, as well as a colour.

import { fill, svg } from "./dom.js";
import { SIDES, capital, signed } from "./wording.js";

const SHAPES = {
  text: "M-5-5H5V5H-5Z",
  voice: "M0-7L6.5 5H-6.5Z",
  fused: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0Z",
};
const LANDMARKS = ["terrified", "annoyed", "excited", "sad", "content"];
const RADIUS = 100;
const TRAIL = 8; // turns
const TIMELINE_TURNS = 12;

const shape = (side, attributes = {}) => svg(`path.shape.${side}`, { d: SHAPES[side], ...attributes });
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);

export function swatch(side) {
  return svg("svg.swatch", { viewBox: "-9 -9 18 18", "aria-hidden": "true" }, shape(side));
}

export class Circumplex {
  constructor(emotions) {
    const at = (name) => [RADIUS * emotions[name][0], -RADIUS * emotions[name][1] + 3];
    this.trail = svg("polyline.trail");
    this.marks = Object.fromEntries(Object.keys(SIDES).map((side) => [side, svg("g.mover", shape(side))]));
    this.element = svg(
      "svg.circumplex",
      { viewBox: "-165 -118 330 238", role: "img" },
      svg("circle.ground", { r: RADIUS }),
      svg("circle.rule", { r: RADIUS / 2 }),
      svg("path.rule", { d: "M-100 0H100M0-100V100" }),
      svg("g.landmarks", LANDMARKS.map((name) => label(...at(name), name))),
      label(0, -106, "agitated"),
      label(0, 115, "calm"),
      label(-105, 4, "unpleasant", "end"),
      label(105, 4, "pleasant", "start"),
      this.trail,
      Object.values(this.marks),
    );
  }

  /** The last of the turns, with the way that led to it. */
  show(turns) {
    const affect = turns.at(-1)?.affect ?? {};
    const place = ({ valence, arousal }) => [RADIUS * valence, -RADIUS * arousal];
    for (const [side, mark] of Object.entries(this.marks)) {
      mark.style.opacity = affect[side] ? 1 : 0;
      if (affect[side]) mark.style.transform = `translate(${place(affect[side]).join("px,")}px) scale(1.3)`;
    }
    const way = turns.slice(-TRAIL).map((turn) => place(turn.affect.fused));
    this.trail.setAttribute("points", way.join(" "));
    const where = affect.fused && `valence ${signed(affect.fused.valence)}, arousal ${signed(affect.fused.arousal)}`;
    this.element.setAttribute("aria-label", `Circumplex: ${where ?? "no turn yet"}`);
  }
}

export class Timeline {
  constructor(axis) {
    this.axis = axis;
    const name = `${capital(axis)} at each turn`;
    this.element = svg("svg.timeline", { viewBox: "0 0 160 92", role: "img", "aria-label": name });
  }

  show(all, chosen) {
    const end = Math.max(all.findIndex((turn) => turn.index === chosen) + 1, TIMELINE_TURNS);
    const turns = all.slice(end - TIMELINE_TURNS, end);
    const x = (place) => 34 + (place * 116) / Math.max(turns.length - 1, 3);
    const y = (value) => 46 - 28 * value;
    const every = Math.ceil(turns.length / 6);
    const series = (side) => {
      const points = turns.flatMap(({ affect }, place) =>
        affect[side] ? [[x(place), y(affect[side][this.axis])]] : [],
      );
      return [
        svg(`polyline.series.${side}`, { points: points.join(" ") }),
        points.map((point) => shape(side, { transform: `translate(${point}) scale(0.7)` })),
      ];
    };
    fill(
      this.element,
      svg("text.title", { x: 0, y: 8 }, capital(this.axis)),
      turns.map((turn, place) => [
        turn.index === chosen && svg("rect.ground", { x: x(place) - 8, y: 12, width: 16, height: 67, rx: 4 }),
        place % every === 0 && label(x(place), 90, turn.index),
      ]),
      [1, 0, -1].map((value) => [
        svg("path.rule", { d: `M24 ${y(value)}H158` }),
        label(18, y(value) + 3, ["−1", "0", "+1"][value + 1], "end"),
      ]),
      Object.keys(SIDES).map(series),
    );
  }
}
