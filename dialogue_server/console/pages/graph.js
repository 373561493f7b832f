// A turn's causality graph: from the words of a cause, through related concepts, to the feeling.

import { svg } from "./dom.js";

const COLUMNS = { cause: [50, "Cause"], between: [165, "Linked by"], emotion: [280, "Feeling"] };
const MOST_ROWS = 4;
const ROW = 28;
const HALF_WIDTH = 43;
const LONGEST_WORD = 13;

/** `paths` run from each cause to the feeling. Their concepts are always drawn, and in bold. */
export function drawGraph(graph, paths) {
  const onPath = new Set(paths.flat());
  const steps = new Set(paths.flatMap((path) => path.slice(1).map((word, n) => [path[n], word].sort().join())));
  const columns = choose(graph, onPath);
  const rows = Math.max(...Object.values(columns).map((words) => words.length), 1);
  const places = new Map();
  for (const [role, words] of Object.entries(columns)) {
    const top = 31 + (ROW * (rows - words.length)) / 2;
    words.forEach((word, row) => places.set(word, [COLUMNS[role][0], top + ROW * row]));
  }

  // A link from a cause straight to the feeling passes between the concepts of the middle column.
  const lanes = columns.between.flatMap((word) => [-1, 1].map((side) => places.get(word)[1] + (side * ROW) / 2));

  function edge({ source, relation, target }) {
    if (!places.has(source) || !places.has(target)) return null;
    const [[x1, y1], [x2, y2]] = [places.get(source), places.get(target)].sort((a, b) => a[0] - b[0]);
    if (x1 === x2) return null;
    const [start, end] = [[x1 + HALF_WIDTH, y1], [x2 - HALF_WIDTH, y2]];
    let d = `M${start}${curve(start, end)}`;
    const [middle] = COLUMNS.between;
    if (x1 < middle && middle < x2 && lanes.length) {
      const detour = (y) => Math.abs(y - (y1 + y2) / 2);
      const lane = lanes.reduce((best, y) => (detour(y) < detour(best) ? y : best));
      const [into, out] = [[middle - HALF_WIDTH, lane], [middle + HALF_WIDTH, lane]];
      d = `M${start}${curve(start, into)}L${out}${curve(out, end)}`;
    }
    const kind = steps.has([source, target].sort().join()) ? "path.edge.strong" : "path.edge";
    return svg(kind, { d }, svg("title", `${source} ${relation} ${target}`));
  }

  function node([word, [x, y]]) {
    const short = word.length > LONGEST_WORD ? `${word.slice(0, LONGEST_WORD - 1)}…` : word;
    return svg(
      `g.node.${graph.concepts[word]}${onPath.has(word) ? ".strong" : ""}`,
      svg("title", word),
      svg("rect", { x: x - HALF_WIDTH, y: y - 10, width: 2 * HALF_WIDTH, height: 20, rx: 10 }),
      svg("text", { x, y: y + 3.5, "text-anchor": "middle" }, short),
    );
  }

  const described = `Causality graph: ${columns.cause.join(", ")}, to ${columns.emotion.join(", ")}`;
  return svg(
    "svg.graph",
    { viewBox: `0 0 330 ${21 + ROW * rows}`, role: "img", "aria-label": described },
    Object.values(COLUMNS).map(([x, title]) => svg("text", { x, y: 10, "text-anchor": "middle" }, title)),
    graph.links.map(edge),
    [...places].map(node),
  );
}

function curve([x1, y1], [x2, y2]) {
  return `C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
}

/** A graph can have a hundred concepts, so each column keeps its best connected. */
function choose({ concepts, links }, onPath) {
  const worth = new Map(Object.keys(concepts).map((word) => [word, onPath.has(word) ? links.length : 0]));
  for (const { source, target } of links) {
    if (concepts[source] === concepts[target]) continue;
    for (const word of [source, target]) worth.set(word, worth.get(word) + 1);
  }
  const ranked = Object.keys(concepts).sort((a, b) => worth.get(b) - worth.get(a));
  const column = (role) => ranked.filter((word) => concepts[word] === role).slice(0, MOST_ROWS);
  return Object.fromEntries(Object.keys(COLUMNS).map((role) => [role, column(role)]));
}
