// A drawn Pepper. drawings.css moves it, by the data attributes that are set here.

import { fill, h, svg } from "./dom.js";
import { capital } from "./wording.js";

// As on the real robot, but for white, which would not show on a white face.
const EYES = { idle: "#c5d0de", listening: "#9cc8f5", hearing: "#40e0ff", thinking: "#b496ff" };
const STATES = { idle: "Ready", listening: "Listening", hearing: "Hearing you", thinking: "Thinking" };
const NOD_MS = 700;
const EXPRESSION_MS = 3000;

function arm() {
  return svg(
    "g.upper-arm",
    svg("rect.shell", { x: 66, y: 142, width: 24, height: 70, rx: 12 }),
    svg(
      "g.forearm",
      svg("circle.joint", { cx: 78, cy: 208, r: 9 }),
      svg("path.shell", { d: "M66 220q12-14 24 0l-4 44h-16Z" }),
      svg("path.shell", { d: "M69 264h18l5 11q-1 4-5 0v9q-9 10-18 0Z" }),
    ),
    svg("circle.shell", { cx: 80, cy: 150, r: 17 }),
    svg("circle.light", { cx: 76, cy: 143, r: 3 }),
  );
}

function eye(cx) {
  return svg(
    "g.eye",
    svg("ellipse.light", { cx, cy: 70, rx: 17, ry: 16 }),
    svg("circle.pupil", { cx, cy: 70, r: 10.5 }),
    svg("circle.glint", { cx: cx + 3.5, cy: 66, r: 3 }),
  );
}

function figure() {
  const mirrored = (part) => svg("g", { transform: "matrix(-1 0 0 1 280 0)" }, part);
  return svg(
    "svg.pepper",
    { viewBox: "-20 6 320 404", "aria-hidden": "true" },
    svg("ellipse.shadow", { cx: 140, cy: 398, rx: 88, ry: 9 }),
    svg("path.shell", { d: "M66 392q-4-34 50-46h48q54 12 50 46q-74 10-148 0Z" }),
    svg("path.shell", { d: "M110 252q-16 26-2 60t10 50q22 10 44 0q-4-16 10-50t-2-60Z" }),
    svg("rect.joint", { x: 116, y: 232, width: 48, height: 26, rx: 10 }),
    svg("rect.joint", { x: 128, y: 110, width: 24, height: 28, rx: 8 }),
    svg("path.shell", { d: "M92 142q48-22 96 0q6 44-22 98q-26 10-52 0q-28-54-22-98Z" }),
    svg("rect.tablet", { x: 101, y: 156, width: 78, height: 54, rx: 7 }),
    svg("g.waves", [0, 1, 2, 3, 4].map((n) => svg("rect.light", { x: 117 + 10 * n, y: 171, width: 6, height: 24, rx: 3 }))),
    svg("g.right", arm()),
    mirrored(svg("g.left", arm())),
    svg(
      "g.head",
      [80, 200].map((cx) => svg("ellipse.joint", { cx, cy: 70, rx: 9, ry: 22 })),
      svg("path.shell", { d: "M140 16c40 0 60 24 60 54s-28 50-60 50s-60-20-60-50s20-54 60-54Z" }),
      svg("circle.pupil", { cx: 140, cy: 36, r: 2.5 }),
      eye(115),
      eye(165),
      svg("path.mouth", { d: "M131 99q9 3 18 0q-9 10-18 0Z" }),
    ),
  );
}

export class Pepper {
  #state = "idle";
  #behaviour = null;
  #timer;

  constructor() {
    [this.figure, this.caption] = [figure(), h("figcaption")];
    this.element = h("figure.stage", this.figure, this.caption);
    this.#draw();
  }

  enter(state) {
    this.#state = state;
    this.#draw();
  }

  /** With null, it falls silent. */
  speak(behaviour) {
    clearTimeout(this.#timer);
    this.#behaviour = behaviour;
    this.figure.classList.toggle("speaking", Boolean(behaviour));
    this.#draw();
  }

  express(behaviour) {
    clearTimeout(this.#timer);
    this.#behaviour = behaviour;
    this.#draw();
    if (!this.figure.matches(".speaking")) this.#timer = setTimeout(() => this.speak(null), EXPRESSION_MS);
  }

  nod() {
    this.figure.classList.add("nodding");
    setTimeout(() => this.figure.classList.remove("nodding"), NOD_MS);
  }

  #draw() {
    const { colour, gesture, expression } = this.#behaviour ?? {};
    const eyes = colour === "#ffffff" ? EYES.listening : colour;
    this.figure.style.setProperty("--eyes", eyes ?? EYES[this.#state]);
    Object.assign(this.figure.dataset, { gesture: gesture ?? "", state: expression ? "" : this.#state });
    const doing = this.figure.matches(".speaking") ? "Speaking" : STATES[this.#state];
    const manner = expression && h("span.manner", ` · ${capital(expression)}${gesture ? `, ${gesture}` : ""}`);
    fill(this.caption, doing, manner);
  }
}
